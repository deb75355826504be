test -f approved.txt
