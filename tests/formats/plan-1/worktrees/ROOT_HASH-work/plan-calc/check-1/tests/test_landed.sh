test -f landed.txt
