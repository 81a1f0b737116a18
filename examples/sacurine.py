"""Age and BMI against urine metabolites. Usage: python examples/sacurine.py FOLDER [DESIGN.csv]

docs/real-data.md credits the data and says where to get the two files for FOLDER.
With DESIGN.csv, also writes the metabolites as a design for `+scenario=file`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import simstudy

data, samples = (Path(sys.argv[1], name) for name in ("dataMatrix.tsv", "sampleMetadata.tsv"))

if len(sys.argv) > 2:
    people = pd.read_csv(samples, sep="\t", index_col=0).query("sampleType == 'sample'")
    logs = np.log(pd.read_csv(data, sep="\t", index_col=0)[people.index].T)
    (logs - logs.groupby(people.batch).transform("mean")).to_csv(sys.argv[2], index=False)

layout = {"transpose": True, "samples": samples, "qc": "sampleType=pool", "adjust": "batch"}
for response in ("age", "bmi"):
    print(simstudy.analyse(data, response, transform="log", sensitivity=True, **layout), end="\n\n")
