"""Many cases: read their table, run them on dask, resume, and sum them up."""
