"""A folder of cases, on this machine's cores or on a Dask cluster."""
