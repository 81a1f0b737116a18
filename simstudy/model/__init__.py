"""What a data set is: its outcome and its measurement error. Studies and analyses share both."""
