"""One case from files to result, for every interface."""
