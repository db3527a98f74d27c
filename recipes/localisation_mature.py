"""`localisation-mature`: trained on the DeepLoc file's `train` split, and scored on its `test` split.

Proteins with a relative among the structure chains stay out, since the figures for their bonds rest on its predictions.
"""

from common import DATA, bundle, fields, figures, records
from msgspec.structs import replace

import annotator

PATH = DATA / "disulfide/localisation_deeploc.jsonl.gz"
SIGNAL = 40  # Without so many residues, a protein has lost most of any targeting signal.

known = fields(PATH)
whole = [one for one in records(PATH) if known[one.id]["bacello_class"]]
proteins = [replace(one, sequence=one.sequence[min(SIGNAL, len(one.sequence) // 3) :]) for one in whole]
train = [one for one in proteins if known[one.id]["split"] == "train" and not known[one.id]["homolog_folds"]]
model = annotator.train(train, "localisation", "neural", mature=True, members=3, jobs=1)
test = annotator.evaluate([one for one in proteins if known[one.id]["split"] == "test"], model, jobs=1)
bundle(model, "annotator_disulfide", "localisation-mature", ["deeploc"], {"test split": figures(test, "correct")})
