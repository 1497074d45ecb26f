"""`PretrainedModel`."""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from infocut.data import Array
from infocut.runtime import InputError, find_device, require_extra, within_device_memory

# 128 MB in float32, whatever the vocabulary. A CPU is fastest on batches that stay in its cache.
_MOST_LOGITS, _CPU_BATCH_TOKENS, _MOST_BATCH_TOKENS = 2**25, 2**9, 2**13
# A tokenizer takes hundreds of bytes a token, so it gets text in pieces, which end before a space where there is one.
_PIECE, _PIECES_AT_ONCE = re.compile(r".{1,8192}(?:\Z|(?<=\S)(?= \S))|.{1,8192}", re.DOTALL), 32
_CONTEXT_NAMES = ("max_position_embeddings", "max_seq_len", "max_sequence_length", "seq_length", "context_length")


class PretrainedModel:
    """A causal language model from Hugging Face or a folder, through transformers. Its own code is never run.

    Each window follows the token that opens a text, or else the one that ends a text. A model with neither can say
    nothing of a window's first token, and gives all the same chance.
    """

    skips_context = True

    def __init__(self, name: str, device: str = "cpu") -> None:
        require_extra("transformers", "lm", "Pretrained language models need transformers")
        self.name, self._device = name, find_device(device)
        self._place = str(folder) if (folder := Path(name).expanduser()).is_dir() else name
        self._config = self._load("AutoConfig")
        text_config = self._config.get_text_config()
        if self._config.is_encoder_decoder or not _may_be_causal(self._config):
            raise InputError(
                f"{name} is a {self._config.model_type} model, and not a causal language model. Try one such as GPT-2."
            )
        self.n_labels = int(text_config.vocab_size)
        limits = (getattr(text_config, each, None) for each in _CONTEXT_NAMES)
        self.context = next((limit for limit in limits if isinstance(limit, int) and limit > 0), math.inf)

    def tokenize(self, texts: Sequence[str]) -> list[Array]:
        pieces = [(i, match.group()) for i, text in enumerate(texts) for match in _PIECE.finditer(text)]
        tokens: list[list[Array]] = [[np.zeros(0, np.int32)] for _ in texts]
        for start in range(0, len(pieces), _PIECES_AT_ONCE):
            owners, batch = zip(*pieces[start : start + _PIECES_AT_ONCE], strict=True)
            encoded = self._tokenizer(list(batch), add_special_tokens=False, verbose=False)["input_ids"]
            for owner, ids in zip(owners, encoded, strict=True):
                tokens[owner].append(np.array(ids, np.int32))
        return [np.concatenate(each) for each in tokens]

    def log_probabilities(self, windows: Array, first: int = 0) -> Array:
        """Of the tokens from `first` on. The last layer is a large part of the work, and is skipped for the others."""
        import torch

        opening = torch.tensor(self._opening, dtype=torch.int64).expand(len(windows), -1)
        tokens = torch.cat([opening, torch.as_tensor(windows.astype(np.int64))], dim=1).to(self._device)
        start, logs = first + opening.shape[1], []
        with within_device_memory(), torch.inference_mode(), torch.autocast(self._device.type, enabled=False):
            if start == 0:
                logs.append(torch.full_like(tokens[:, :1], -math.log(self.n_labels), dtype=torch.float32))
            n_positions = max(_MOST_LOGITS // self.n_labels, 1)
            n_tokens = _CPU_BATCH_TOKENS if tokens.is_cpu else _MOST_BATCH_TOKENS
            for low in range(max(start, 1), tokens.shape[1], n_positions):
                high = min(low + n_positions, tokens.shape[1])
                n_rows = max(min(n_positions // (high - low), n_tokens // high), 1)
                logs.append(torch.cat([self._score(batch[:, :high], low) for batch in tokens.split(n_rows)]))
        return torch.cat(logs, dim=1).cpu().numpy()

    def release(self) -> None:
        """Free the weights, which are loaded again if they are needed."""
        vars(self).pop("_network", None)

    def _score(self, tokens: Any, first: int) -> Any:
        logits = self._logits(self._network, tokens[:, :-1], first - 1)
        logits -= logits.amax(dim=-1, keepdim=True)
        chosen = logits.gather(-1, tokens[:, first:, None])[..., 0]
        return chosen - logits.exp_().sum(dim=-1).log()

    @staticmethod
    def _logits(network: Any, tokens: Any, first: int) -> Any:
        """Only the last layer's input is cut, so whatever the model does to its logits is still done."""
        n_kept = tokens.shape[1] - first

        def cut(_: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
            return (inputs[0][:, -n_kept:].contiguous(), *inputs[1:])

        with network.get_output_embeddings().register_forward_pre_hook(cut):
            outputs = network(input_ids=tokens, attention_mask=tokens.new_ones(tokens.shape), use_cache=False)
        return outputs.logits[:, -n_kept:].float()

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = self._load("AutoTokenizer")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"{self.name} holds no tokenizer. Save it there with tokenizer.save_pretrained.")
        return tokenizer

    @cached_property
    def _opening(self) -> list[int]:
        marks = (self._tokenizer.bos_token_id, self._tokenizer.eos_token_id)
        return [mark for mark in marks if mark is not None and mark < self.n_labels][:1]

    @cached_property
    def _network(self) -> Any:
        import torch

        precision = torch.float32 if self._device.type == "cpu" else "auto"
        network, report = self._load(
            "AutoModelForCausalLM", dtype=precision, weights_only=True, output_loading_info=True
        )
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"{self.name} is no whole causal language model: it lacks weights such as {missing[0]}.")
        with within_device_memory():
            network = network.to(self._device).eval()
        # A masked model such as BERT loads without complaint, and would see the token that it is asked for.
        probes = torch.tensor([[5, 6, 7, 8], [5, 6, 9, 10]], device=self._device) % self.n_labels
        logits = self._logits(network, probes, 0)[:, :2]
        if (logits[0] - logits[1]).abs().max() > 1e-3 * logits.std():
            raise InputError(f"{self.name} looks at later tokens, so it is not a causal language model.")
        return network

    def _load(self, kind: str, **options: Any) -> Any:
        import transformers

        with _quietly(transformers.utils.logging):
            try:
                return getattr(transformers, kind).from_pretrained(self._place, trust_remote_code=False, **options)
            # The hub, safetensors, tokenizers and each model's configuration all raise errors of their own.
            except Exception as error:
                if "trust_remote_code" in str(error):
                    raise InputError(f"{self.name} needs code of its own, which infocut never runs.") from None
                reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
                raise InputError(
                    f"The model {self.name!r} cannot be loaded ({reason}). Name auto, counts, recurrent, a causal "
                    "language model on Hugging Face, or a folder that holds one."
                ) from None


def _may_be_causal(config: Any) -> bool:
    """A masked model such as RoBERTa has a causal form too, which its settings must ask for."""
    from transformers.models.auto import modeling_auto as kinds

    is_masked = config.model_type in kinds.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    return config.model_type in kinds.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and (is_decoder or not is_masked)


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Only a terminal gets the bars of a download, and the checks above speak in the place of the library's log."""
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if sys.stderr is None or not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
