"""One archive of a run, which reruns on another machine."""
