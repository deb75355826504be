test -f seen.txt
