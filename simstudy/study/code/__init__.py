"""Which code and files a fit depends on, and carrying that code to workers."""
