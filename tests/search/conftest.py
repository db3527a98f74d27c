import json
import random

import pytest

from annotator_bioner.search import Index, build_index

WORDS = [f"w{number}" for number in range(40)]
NAMES = {"Abc-1": "gene", "Xyz kinase": "gene", "Def9": "gene", "Qr7": "gene", "blobocyte": "cell type"}


@pytest.fixture(scope="session")
def documents():
    """As `annotate` would write them."""
    draw, rows = random.Random(0), []
    for number in range(120):
        text, features = " ".join(draw.choices(WORDS, range(40, 0, -1), k=draw.randint(2, 25))) + "\n", []
        for name in draw.choices(list(NAMES), k=draw.randint(0, 3)):
            features.append({"task": "bio-ner", "type": NAMES[name], "start": len(text), "end": len(text + name)})
            text += f"{name}, "
        rows.append({"id": f"d{number}", "text": text, "features": features})
    return rows


@pytest.fixture(scope="session")
def tagged(documents, tmp_path_factory):
    path = tmp_path_factory.mktemp("search") / "tagged.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in documents))
    return path


@pytest.fixture(scope="session")
def path(tagged):
    build_index(tagged, tagged.with_name("index"), jobs=1)
    return tagged.with_name("index")


@pytest.fixture(scope="session")
def index(path):
    return Index(path)
