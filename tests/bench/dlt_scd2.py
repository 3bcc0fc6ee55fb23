"""Loads a CSV file of changed rows with dlt's scd2 strategy. Usage: dlt_scd2.py URL CSV_PATH WORKING_DIRECTORY"""

import sys

import dlt
from pyarrow import csv, timestamp

url, path, working_directory = sys.argv[1:]
scd2 = {"disposition": "merge", "strategy": "scd2", "row_version_column_name": "version"}
rows = csv.read_csv(path, convert_options=csv.ConvertOptions(column_types={"updated_at": timestamp("us", "UTC")}))
resource = dlt.resource([rows], name="dim", write_disposition=scd2, merge_key="id")
pipeline = dlt.pipeline(
    "bench", working_directory, destination=dlt.destinations.postgres(url.replace("@", ":none@")), dataset_name="dw"
)
pipeline.run(resource, loader_file_format="csv")
