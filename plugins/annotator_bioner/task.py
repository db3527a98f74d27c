"""The `bio-ner` task."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
from msgspec.structs import replace

from annotator.plugin import (
    RELABEL,
    Annotation,
    Batch,
    Column,
    DataError,
    Decoded,
    Encoder,
    Feature,
    Flags,
    Floats,
    Grammar,
    Labeller,
    Measures,
    Model,
    Option,
    Options,
    Record,
    RecordError,
    Result,
    Task,
    UsageError,
    relabelling,
    span_probabilities,
)
from annotator_bioner.biomed_features import BiomedFeatures
from annotator_bioner.classes import WordClasses, learn_classes
from annotator_bioner.consistency import consistent
from annotator_bioner.emissions import Emission
from annotator_bioner.features import WordFeatures
from annotator_bioner.formats.citation import citation_columns
from annotator_bioner.kinds import SVM, Dictionary, Matches
from annotator_bioner.lexicon import Lexicon
from annotator_bioner.linking.identifiers import identifier_of, standard_identifiers
from annotator_bioner.linking.linker import Linker
from annotator_bioner.measures import entity_measures, note_linked_types
from annotator_bioner.own_terms import TERMS_HELP
from annotator_bioner.pooling import POOLED, UNKNOWN, is_silent_on, note_labelled_types, ruled_out
from annotator_bioner.repairs import (
    with_scientific_names,
    with_whole_brackets,
    with_whole_numbers,
    without_other_abbreviations,
)
from annotator_bioner.tags import Spans, grammar_of, known_spans, spans_of, tags_of, types_of, without_overlaps
from annotator_bioner.tokens import TOKENISED, Tokens, tokenise

MOST_CHARACTERS = 1_000_000
MOST_TOKENS = 300_000  # A record is scored at once, at up to 700 bytes a token.
MOST_TYPES = 50
_LETTER = re.compile(r"[^\W\d_]")
log = logging.getLogger("annotator")


class BioNer(Task):
    name = "bio-ner"
    content = "text"
    default_model = "jnlpba"
    default_advice = "jnlpba is only the default; for most texts -m biomed is better, with six types and identifiers"
    group = 600_000
    training_shard = 800_000
    options = (
        RELABEL,
        POOLED,
        Option("features", "A tagger's features.", str, "rich", choices=("rich", "words", "biomed"), training=True),
        Option("least_count", "Leave out features seen less often than this.", int, 2, least=1, training=True),
        Option("terms", TERMS_HELP, Path, training=True),
        Option("unlabelled", "A file of texts to learn word classes from.", Path, training=True),
    )

    def defaults_for(self, kind: type[Labeller]) -> Options:
        # With every label known, Baum-Welch is done in one step.
        return {"iterations": 1} if kind.generative else {"variance": 0.05 if kind is SVM else 1.0}

    def prepare(self, record: Record, options: Options) -> None:
        if len(record.sequence) > MOST_CHARACTERS:
            raise RecordError(f"it has {len(record.sequence):,} characters, and the limit is {MOST_CHARACTERS:,}")
        if len(record.sequence) > MOST_TOKENS and (tokens := tokenise([record]).positions) > MOST_TOKENS:
            raise RecordError(f"it has {tokens:,} tokens, and the limit is {MOST_TOKENS:,}")
        if "\ufffd" in record.sequence:
            record.warnings.append("it has unreadable characters; save the file as UTF-8")

    def prepare_known(self, record: Record, options: Options) -> None:
        mapping = relabelling(options["relabel"])
        for one in record.features or ():
            if not 0 <= one.start < one.end <= len(record.sequence):
                raise RecordError(f"its {one.type} at {one.start} to {one.end} is not within its text")
            if one.text is not None and one.text.split() != record.sequence[one.start : one.end].split():
                there = record.sequence[one.start : one.end]
                record.warnings.append(f"the mention {one.text!r} is {there!r} at its offsets, which are used")
        if record.features is not None:
            renamed = (replace(one, type=mapping.get(one.type, one.type)) for one in record.features)
            record.features = [_with_standard_identifiers(one) for one in renamed if one.type != "O"]

    def prepare_data(self, records: Sequence[Record], options: Options) -> None:
        types = {one.type for record in records for one in record.features or ()}
        if not types and any(record.features is not None for record in records):
            log.warning("the data has no known entity, so whatever a model finds in it counts as wrong")
        for type_ in Lexicon.read(options["terms"]).spelled_as(types).types if types and options.get("terms") else ():
            if type_ not in types:
                log.warning("%s has the type '%s', which the data lacks", options["terms"], type_)
        note_linked_types(records)
        if options["pooled"]:
            note_labelled_types(records)

    def split(self, records: Sequence[Record]) -> Batch:
        return tokenise(records)

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        types = sorted({one.type for record in records for one in record.features or ()} - {UNKNOWN})
        if not types and options["terms"]:
            types = list(Lexicon.read(options["terms"]).types)
        if not 0 < len(types) <= MOST_TYPES:
            raise DataError(f"the data has {len(types)} entity types, and a model takes from 1 to {MOST_TYPES}")
        return grammar_of(types)

    def check_grammar(self, grammar: Grammar) -> None:
        labels = list(grammar.graph.labels)
        if len(labels) < 2 or labels != tags_of(types_of(labels)):
            raise DataError("the task 'bio-ner' needs the labels O, then S-, B-, I- and E- for each type in turn")

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        rich, terms = options["features"] != "words", options["terms"]
        if options["features"] == "biomed" and (kind.generative or kind is Dictionary):
            raise UsageError(f"the kind '{kind.name}' cannot use --features biomed")
        if kind is Dictionary:
            return [Matches(Lexicon.read(terms) if terms else Lexicon())]
        if (terms or options["unlabelled"]) and (kind.generative or not rich):
            raise UsageError("--terms and --unlabelled add to the rich features, which this model does not use")
        if kind.generative:
            return [Emission(), Emission("shape"), Emission(back=1, least_count=20), Emission(back=2, least_count=200)]
        classes = learn_classes(options["unlabelled"]) if options["unlabelled"] else WordClasses()
        lexicons = (Lexicon.read(terms),) if terms else ()
        features = BiomedFeatures if options["features"] == "biomed" else WordFeatures
        return [features(rich, options.get("degree") == 2, options["least_count"], classes, lexicons)]

    def foreign_labels(self, record: Record, labels: Sequence[str]) -> set[str]:
        return {one.type for one in record.features or ()} - {UNKNOWN, *types_of(labels)}

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        """Unlabelled records, and entities that our sentence borders cut, leave their tokens open."""
        tokens = cast(Tokens, batch)
        types = types_of(labels)
        spans = known_spans(tokens, types)
        tagging = spans.tagging(tokens.positions)
        # Outside its own entities, a corpus allows every type that it is silent on.
        silent = np.array([[is_silent_on(record, tag[2:]) for tag in labels] for record in tokens.records], bool)
        allowed = np.eye(len(labels), dtype=bool)[tagging] | (silent[tokens.record] & (tagging == 0)[:, None])
        unknown = known_spans(tokens, [UNKNOWN]).tokens
        allowed[unknown[tagging[unknown] == 0]] = True
        allowed[spans.only(tokens.sentence[spans.starts] != tokens.sentence[spans.ends - 1]).tokens] = True
        allowed[np.array([record.features is None for record in tokens.records], bool)[tokens.record]] = True
        return allowed

    def training_labels(self, batch: Batch, labels: Sequence[str], options: Options) -> Flags:
        allowed = self.known_labels(batch, labels)
        for type_ in types_of(labels) if options.get("pooled") else ():
            allowed &= ~np.outer(ruled_out(cast(Tokens, batch), type_), [tag[2:] == type_ for tag in labels])
        return allowed

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        tokens, types = cast(Tokens, batch), types_of(decoded.lattice.graph.labels)
        spans = spans_of(decoded.labels, tokens.bounds)
        spans = _on_given_tokens(tokens, spans.only(decoded.log_z[tokens.sentence[spans.starts]] > -np.inf))

        if linker := _linker_of(model):
            spans = with_whole_brackets(tokens, with_whole_numbers(tokens, spans))
            if "Species" in types:
                spans = with_scientific_names(tokens, spans, types.index("Species"), linker.is_only_a_species)

        def probabilities(spans: Spans) -> Floats:
            return span_probabilities(decoded, spans.starts, spans.ends, spans.tags)

        scores: list[float | None] = [None] * len(spans.starts)
        if model.labeller.probabilistic:
            chances = probabilities(spans)
            if any(isinstance(encoder, WordFeatures) and encoder.rich for encoder in model.labeller.encoders):
                spans, chances = consistent(tokens, spans, chances, probabilities)
                whole = _keeps_given_tokens(tokens, spans)
                spans, chances = spans.only(whole), chances[whole]
            if linker:
                spans, chances = without_other_abbreviations(tokens, spans, chances)
            scores = np.round(chances, 3).tolist()
        texts = [record.sequence for record in tokens.records]
        annotations = [
            Annotation([], None, {TOKENISED.name: True} if one in TOKENISED else {}) for one in tokens.records
        ]
        columns = (tokens.record[spans.starts], tokens.starts[spans.starts], tokens.ends[spans.ends - 1], spans.types)
        for owner, start, end, type_, score in zip(*(column.tolist() for column in columns), scores, strict=True):
            if _LETTER.search(mention := texts[owner][start:end]):
                annotations[owner].features.append(Feature(self.name, types[type_], start, end, mention, score))
        if linker:
            for index, annotation in enumerate(annotations):
                linker.link(texts[index], annotation.features, tokens.long_forms(index))
        return annotations

    def columns(self) -> Sequence[Column]:
        return [
            *(Column(name, str, partial(_attribute, name)) for name in ("identifier", "name")),
            Column("model", str, lambda result: result.features[0].model),
            Column("section", str, partial(_attribute, "section")),
            *citation_columns(),
        ]

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        return entity_measures(record, annotation.features, links=_linker_of(model) is not None)


def _linker_of(model: Model) -> Linker | None:
    return next((one.linker for one in model.labeller.encoders if isinstance(one, BiomedFeatures)), None)


def _attribute(name: str, result: Result) -> str | None:
    return (result.features[0].attributes or {}).get(name)


def _with_standard_identifiers(feature: Feature) -> Feature:
    if not (given := identifier_of(feature)):
        return feature
    return replace(feature, attributes={"identifier": standard_identifiers(feature.type, given)})


def _keeps_given_tokens(tokens: Tokens, spans: Spans) -> Flags:
    given = np.array([record in TOKENISED for record in tokens.records], bool)[tokens.record[spans.starts]]
    return ~given | (tokens.spaced[spans.starts] & np.append(tokens.spaced, True)[spans.ends])


def _on_given_tokens(tokens: Tokens, spans: Spans) -> Spans:
    """In a text that came as tokens, an entity is widened to whole ones."""
    whole, edges = _keeps_given_tokens(tokens, spans), tokens.chunk_bounds
    if whole.all():
        return spans
    starts = np.where(whole, spans.starts, edges[tokens.chunk[spans.starts]])
    return without_overlaps(
        Spans(starts, np.where(whole, spans.ends, edges[tokens.chunk[spans.ends - 1] + 1]), spans.types)
    )
