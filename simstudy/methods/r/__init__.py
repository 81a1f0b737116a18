"""Methods written in R, named as `my_file.R::my_method`. rpy2 is imported only for one of them."""
