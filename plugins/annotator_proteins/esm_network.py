"""ESM-2 (Lin et al. 2023), run through transformers. Only `esm` imports this, and late."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import transformers

from annotator.plugin import Floats, UsageError
from annotator_proteins.alphabet import STANDARD
from annotator_proteins.esm_weights import Weights, not_loaded
from annotator_proteins.integer_product import Dense
from annotator_proteins.stretches import even_cuts

LONGEST = 1022  # The most residues that ESM-2 saw at once in its training.
MARGIN = 128  # What a window sees beyond the stretch that is kept from it.


def _attend(module: Any, query: Any, key: Any, value: Any, mask: Any, *, watched: Any, maps: list, **_: Any) -> Any:
    """PyTorch's fused attention. Only the watched positions' weights are made whole. The query is already scaled."""
    weights = (query[0][:, watched] @ key[0].mT).softmax(dim=-1)
    maps.append(weights[:, :, watched].half().cpu())
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=1).transpose(1, 2), None


def _in_integers(layer: torch.nn.Linear) -> Callable[[Any], Any]:
    dense = Dense(layer.weight.detach().numpy().T, layer.bias.detach().numpy())
    return lambda window: torch.from_numpy(dense(window[0].numpy()))[None]


transformers.AttentionInterface.register("annotator", _attend)


@cache
def network(weights: Weights, identity: str, device: str) -> tuple[Any, dict[str, int]]:
    """The model and its vocabulary, loaded once a process, or again if a folder's `identity` has changed."""
    try:
        place = torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"PyTorch cannot use --device {device}: {str(error).splitlines()[0]}") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Without its own instructions, bfloat16 is several times slower than float32.
    quick = place.type == "cuda" or (place.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"))
    folder = weights.folder()
    try:
        vocabulary = transformers.EsmTokenizer.from_pretrained(folder).get_vocab()
        loaded: Any = transformers.EsmModel.from_pretrained(
            folder,
            add_pooling_layer=False,
            use_safetensors=True,  # The other format is pickle.
            dtype=torch.bfloat16 if quick else torch.float32,
            attn_implementation="annotator",
            output_loading_info=True,
        )
    except MemoryError:
        raise
    except Exception as error:  # A damaged file raises one of many kinds.
        raise not_loaded(weights.location, error) from None
    model, report = loaded
    # transformers fills what it does not find with random numbers. The head for contacts is never run.
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("contact_head")):
        raise not_loaded(weights.location, f"it lacks {len(missing)} of ESM-2's weights, such as {missing[0]}")
    if not vocabulary.keys() >= {*STANDARD, "X", "<cls>", "<eos>"}:
        raise not_loaded(weights.location, "its vocabulary lacks residues")
    for layer in model.encoder.modules() if not quick and place.type == "cpu" else ():
        if isinstance(layer, torch.nn.Linear) and layer.in_features % 2 == 0:
            layer.forward = _in_integers(layer)  # type: ignore[assignment]
    return model.to(place).eval(), vocabulary


def embed(sequence: str, weights: Weights, device: str, reach: int) -> tuple[Floats, Floats]:
    """The arrays of an `Embedding`. A long protein goes in overlapping windows."""
    model, vocabulary = network(weights, weights.identity(), device)
    tokens = [vocabulary.get(letter, vocabulary["X"]) for letter in sequence]
    cysteines = np.flatnonzero(np.equal(tokens, vocabulary["C"]))
    heads = model.config.num_hidden_layers * model.config.num_attention_heads
    vectors = np.empty((len(tokens), model.config.hidden_size), np.float16)
    attention = np.zeros((len(cysteines), min(reach, len(cysteines)), heads), np.float16)
    for start, end in pairwise(even_cuts(len(tokens), LONGEST, MARGIN).tolist()):
        low, high = max(start - MARGIN, 0), min(end + MARGIN, len(tokens))
        first, kept, after, last = np.searchsorted(cysteines, [low, start, end, high])
        maps: list[Any] = []
        with torch.inference_mode():
            window = torch.tensor([[vocabulary["<cls>"], *tokens[low:high], vocabulary["<eos>"]]], device=model.device)
            watched = torch.as_tensor(cysteines[first:last] - low + 1, device=model.device)
            hidden = model(input_ids=window, watched=watched, maps=maps).last_hidden_state[0]
            vectors[start:end] = hidden[start - low + 1 : end - low + 1].half().cpu().numpy()
        among = torch.cat(maps).numpy()
        for own in range(kept - first, after - first):
            later = slice(own + 1, own + 1 + reach)
            both_ways = (among[:, own, later] + among[:, later, own]).T
            attention[first + own, : len(both_ways)] = both_ways
    return vectors, attention
