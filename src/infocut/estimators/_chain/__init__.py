"""The chain-rule estimator: two autoregressive models, in opposite orders, answer a whole family of cuts."""
