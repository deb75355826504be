# sh tests/run.sh NAME: runs tests/NAME*.sh against the functions in lib/
passed=0 failed=0

# expect TITLE WANTED COMMAND...
expect() {
    title=$1 wanted=$2
    shift 2
    got=$("$@" 2>&1)
    if [ "$got" = "$wanted" ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $title: wanted $wanted, got $got"
    fi
}

for file in lib/*.sh; do . "./$file"; done
for file in "tests/$1"*.sh; do . "./$file"; done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
