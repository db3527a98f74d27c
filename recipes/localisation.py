"""The predictors of localisation: trained on the DeepLoc file's `train` split, and scored on its `test` split.

Proteins with a relative among the disulfide sets stay out, since the figures for bonds rest on these predictions.
"""

import sys

from common import DATA, bundle, fields, figures, records
from msgspec.structs import replace

import annotator

PATH = DATA / "disulfide/localisation_deeploc.jsonl.gz"
SIGNAL = 40  # Without so many residues, a protein has lost most of any targeting signal.

known = fields(PATH)
whole = [one for one in records(PATH) if known[one.id]["bacello_class"]]
cut = [replace(one, sequence=one.sequence[min(SIGNAL, len(one.sequence) // 3) :]) for one in whole]
for name in sys.argv[1:] or ("localisation", "localisation-mature"):
    proteins = cut if name == "localisation-mature" else whole
    train = [one for one in proteins if known[one.id]["split"] == "train" and not known[one.id]["homolog_folds"]]
    model = annotator.train(train, "localisation", "neural", mature=proteins is cut, members=3, jobs=1)
    test = annotator.evaluate([one for one in proteins if known[one.id]["split"] == "test"], model, jobs=1)
    bundle(model, "annotator_disulfide", name, ["deeploc"], {"test split": figures(test, "correct")})
