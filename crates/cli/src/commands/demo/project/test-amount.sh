expect 'cents become a decimal' 12.50 amount 1250
expect 'five cents keep their zero' 0.05 amount 5
