"""The paper's study, as `infocut reproduce` runs it."""
