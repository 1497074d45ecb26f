"""What a reader must know of the models and the data behind a sequence's curve."""

from infocut.data import Excerpts
from infocut.runtime import Note, remark, warning
from infocut.scaling._sequences.validation import COUNTS, SequenceReading

# In nats a symbol. A model that trails the counts by less is as good as they are.
_NOTABLE_LAG = 0.01


def to_reach_further(is_text: bool) -> tuple[str, str]:
    if is_text:
        how = ('model="distilbert/distilgpt2"', "--model distilbert/distilgpt2")
        return f"A language model reaches further: pass {how[0]}.", f"A language model reaches further: give {how[1]}."
    return 'More data, or effort="thorough", may reach further.', "More data, or --effort thorough, may reach further."


def on_fitted(reading: SequenceReading, level: str) -> list[Note]:
    notes = [remark("model-bound", "No band covers dependence that all the models miss, however long they train.")]
    if level == "quick" and len(reading.models) > 1:
        cause = "A quick network can miss a long or faint memory, and the band does not allow for that."
        notes.append(warning("quick", cause, 'Check with effort="standard".', "Check with --effort standard."))
    return notes


def on_pretrained(name: str, reading: SequenceReading) -> list[Note]:
    if reading.believed[-1] != name:
        cause = f"{name} predicts these data no better than counts do, so the curve is mostly theirs."
        return [warning("model-lost", cause, "Try a model that was trained on data like these.")]
    n_counted = (
        reading.edges[len(reading.believed) - reading.believed[::-1].index(COUNTS)] if COUNTS in reading.believed else 0
    )
    stand_in = f"Counts of these data predict better with under {n_counted} tokens of context, and are used there. "
    cause = (
        f"{stand_in if n_counted else ''}No band covers the bias of {name}. It reads too high where it spends a window "
        "on learning a style, names or a topic that all these data share, and too low where it cannot use its context."
    )
    return [remark("pretrained", cause, "Overlay a larger model to see which way the curve moves.")]


def on_forced(name: str, reading: SequenceReading) -> list[Note]:
    best, own = reading.models[0], next(each for each in reading.models if each.name == name)
    if (lag := (own.held_out_nll - best.held_out_nll) / reading.edges[-1]) <= _NOTABLE_LAG:
        return []
    cause = (
        f"The {best.name} model predicts better than {name}, by {lag:.2g} nats a symbol, so this curve may be far off."
    )
    return [warning("model-lost", cause, 'Overlay model="auto".', "Add --model auto.")]


def on_data(excerpts: Excerpts) -> list[Note]:
    if excerpts.n_documents == 1:
        notes = [remark("one-sequence", "This is the curve of one sequence: what all of it shares is not counted.")]
    else:
        cause = (
            f"This is the curve of a collection of {excerpts.n_documents:,} documents: what tells one document from "
            "the others counts as shared by the halves."
        )
        notes = [remark("collection", cause)]
    if (n_kept := sum(map(len, excerpts.stretches))) < excerpts.n_read:
        unit = "characters" if isinstance(excerpts.stretches[0], str) else "values"
        cause = f"Of {excerpts.n_read:,} {unit}, {n_kept:,} were used, in long pieces taken at random."
        remedies = "A higher effort uses more.", "A higher --effort uses more."
        notes.append(remark("sampled", cause, *remedies))
    return notes
