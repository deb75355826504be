echo 'TAP version 13'; passed=0 failed=0
for test in tests/test_"${1:-}"*.sh; do
    [ -f "$test" ] || continue
    if sh "$test"; then word=ok passed=$((passed + 1)); else word='not ok' failed=$((failed + 1)); fi
    echo "$word $((passed + failed)) - $(basename "$test" .sh)"
done
printf '# tests %d\n# pass %d\n# fail %d\n' $((passed + failed)) $passed $failed
[ "$failed" -eq 0 ]
