import random

import pytest

import annotator
from annotator import Feature, Record

NAMES = {
    "gene": ["Abc1", "Xyz-2", "Qr7 kinase", "Mno4 binding factor", "Def9"],
    "cell type": ["round cells", "flat gut cells", "blobocytes"],
}
FRAMES = ["We found {} in {} today.", "Levels of {} fell when {} died.", "No {} was seen near {}, e.g. in mice."]


def invented_text(draw, id_):
    text, features = "", []
    for _ in range(draw.randint(1, 3)):
        for before, type_ in zip(draw.choice(FRAMES).split("{}"), [*NAMES, None], strict=True):
            text += before
            if type_:
                name = draw.choice(NAMES[type_])
                features.append(Feature("", type_, len(text), len(text) + len(name)))
                text += name
        text += " "
    return Record(id_, text.strip(), features=features)


@pytest.fixture(scope="session")
def invented():
    draw = random.Random(0)
    return [invented_text(draw, f"t{number}") for number in range(80)]


@pytest.fixture(scope="session")
def tagger(invented, tmp_path_factory):
    path = tmp_path_factory.mktemp("tagger") / "tagger.npz"
    annotator.train(invented, "bio-ner", "crf", iterations=20, jobs=1, output=path)
    return path
