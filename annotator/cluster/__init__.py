"""Where work runs: in this process, on local workers, in batch jobs or on a given cluster. It knows no records."""
