"""Age and BMI against urine metabolites. Usage: python examples/sacurine.py FOLDER [DESIGN.csv]

docs/your-data.md credits the data and says where to get the two files for FOLDER.
With DESIGN.csv, also writes the metabolites as a design for `+scenario=file`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import simstudy

folder = Path(sys.argv[1])
runs = pd.read_csv(folder / "sampleMetadata.tsv", sep="\t", index_col=0)
logs = np.log(pd.read_csv(folder / "dataMatrix.tsv", sep="\t", index_col=0).T)
people, pools = runs[runs.sampleType == "sample"], runs[runs.sampleType == "pool"]

if len(sys.argv) > 2:
    design = logs.loc[people.index]
    (design - design.groupby(people.batch).transform("mean")).to_csv(sys.argv[2], index=False)

for response in ("age", "bmi"):
    arguments = {
        "Z": logs.loc[people.index],
        "y": people[response],
        "covariates": pd.get_dummies(people.batch, drop_first=True),
        # The pool is one sample, but its level shifts between batches.
        "repeats": logs.loc[pools.index],
        "repeat_ids": pools.batch,
    }
    print(f"== {response} ==", simstudy.select(**arguments), sep="\n", end="\n\n")
    print(simstudy.sensitivity(**arguments), end="\n\n")
