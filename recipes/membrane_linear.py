"""The linear GRHCRF for membrane topology: trained on folds 0 to 3 of the DeepTMHMM set, scored on fold 4."""

from common import DATA, bundle, figures, folds, grammar_with_barrels_after_signals, records

import annotator

proteins = records(DATA / "membrane/deeptmhmm/DeepTMHMM.3line.gz")
fold = folds(DATA / "membrane/deeptmhmm/folds.tsv")
training = [one for one in proteins if one.found_in(fold) != "4"]
model = annotator.train(training, "membrane", "grhcrf", grammar=grammar_with_barrels_after_signals(), iterations=70)
test = annotator.evaluate([one for one in proteins if one.found_in(fold) == "4"], model)
bundle(model, "annotator_membrane", "membrane-linear", ["deeptmhmm"], {"fold 4": figures(test, "correct")})
