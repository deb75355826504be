test -f working.txt
