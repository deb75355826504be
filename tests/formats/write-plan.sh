#!/bin/sh
# Writes the samples of a plan's state, of a worker's list and of the Stop hook's memory:
#     sh tests/formats/write-plan.sh target/debug/waypost 2
# tests/cli/drive/formats.rs says what is in them. The sample of a released version is never written again.
set -eu
waypost=$(realpath "$1") samples=$(realpath "$(dirname "$0")") version=$2
top=$(realpath "$(mktemp -d)")
export HOME="$top/home" TMPDIR="$top" PATH="$top/bin:$PATH" GIT_CONFIG_NOSYSTEM=1
unset XDG_STATE_HOME XDG_CONFIG_HOME
trap 'rm -rf "$top"' EXIT

mkdir -p "$HOME" "$top/bin" "$top/build1" "$top/work/projects/calc" "$top/work/.supervisor" "$top/work/tests"
cat > "$top/bin/ssh" <<SSH
#!/bin/sh
HOME='$top/build1' TOP='$top' exec '$waypost' worker
SSH
cat > "$top/bin/agent" <<'AGENT'
#!/bin/sh
cat > /dev/null
id=${WAYPOST_GOAL:-}
case $WAYPOST_ROLE-$id in
drafter-*) printf '<plan>\n## Steps\n\n### one First\n- verify: test -f one.txt\n\nOne.\n\n### two Second\n- verify: test -f big.txt\n\nTwo.\n</plan>\n' ;;
tester-*)
    echo "test -f $id.txt" > "tests/test_$id.sh"
    echo "grep -q $id $id.txt" > "tests/test_${id}_more.sh"
    echo "{\"verify\": [\"sh runner.sh $id\"], \"heldOut\": [\"tests/test_${id}_more.sh\"]}" > "$WAYPOST_RESULT_FILE" ;;
*-working)
    [ ! -e working.txt ] || kill -KILL "$(cat "$TOP/pid")"
    echo wrong > working.txt ;;
*) echo "$id" > "$id.txt" ;;
esac
AGENT
chmod +x "$top"/bin/*

cd "$top/work"
echo true > tests/test_old.sh
echo build/ > .gitignore
cat > runner.sh <<'RUNNER'
echo 'TAP version 13'; passed=0 failed=0
for test in tests/test_"${1:-}"*.sh; do
    [ -f "$test" ] || continue
    if sh "$test"; then word=ok passed=$((passed + 1)); else word='not ok' failed=$((failed + 1)); fi
    echo "$word $((passed + failed)) - $(basename "$test" .sh)"
done
printf '# tests %d\n# pass %d\n# fail %d\n' $((passed + failed)) $passed $failed
[ "$failed" -eq 0 ]
RUNNER
cat > .supervisor/project.json <<'SETTINGS'
{"implementer": {"command": ["agent"]}, "tester": {"command": ["agent"]}, "permissions": "ask",
 "setup": ["mkdir -p build"], "setupInputs": ["runner.sh"], "verify": ["sh runner.sh"],
 "workers": {"engine": "ssh", "hosts": ["build1"]}}
SETTINGS
printf -- '---\nowner: ada\n---\n# Calculator\n' > projects/calc/PROJECT.md
{
    echo '## Steps'
    printf '\n### %s Write %s.txt\n- actor: agent\n- done-when: it holds its name\n' landed landed working working approved approved seen seen
    printf '\n### look Look\n- kind: gate\n- actor: ada\n'
    printf '\n### big Write big.txt\n- actor: agent\n- after: look\n- verify: test -f big.txt\n'
} > projects/calc/PLAN.md
git init --quiet --initial-branch main --template=
git config user.name Ada && git config user.email ada@example.test
git add . && git commit --quiet --message Start

drive() { sh -c 'echo $$ > "$1/pid"; exec "$0" drive --jobs 1' "$waypost" "$top" || true; }
drive
"$waypost" approve landed && drive
"$waypost" approve landed && drive
# Checks on this machine leave the files beside a clean checkout.
sed -i 's/\["build1"\]/&, "run": ["agents"]/' .supervisor/project.json
git commit --quiet --message 'Check here' .supervisor/project.json
"$waypost" plan split big
"$waypost" approve working && drive
# While the lock is held, an approval stays in the inbox.
flock .supervisor/lock "$waypost" approve approved
"$waypost" diff seen

sample=$samples/plan-$version
rm -rf "$sample" && mkdir -p "$sample" "$samples/held-$version" "$samples/stop-hook-$version"
cp "$top"/build1/.local/state/waypost/worker/*/held.json "$samples/held-$version"
cp -R "$top/work" "$HOME/.local/state/waypost/worktrees" "$sample"
echo 'false' > tests/test_old.sh
echo '{"session_id": "s"}' | "$waypost" skill stop-hook
cp "$top"/waypost-stop-*.json "$samples/stop-hook-$version/memory.json"

cd "$sample"
chmod -R u+w .
find . -name report.html -delete
hash=$(printf %s "$top/work" | sha256sum | cut -c1-12)
grep -rlI -e "$top" -e "$hash" . | xargs sed -i "s|$top|SANDBOX_TOP|g; s|$hash|ROOT_HASH|g"
find . -depth -mindepth 1 \( -name '.*' -o -name "*$hash*" \) | while read -r path; do
    mv "$path" "$(dirname "$path")/$(basename "$path" | sed "s/^\./dot-/; s/$hash/ROOT_HASH/")"
done
# git keeps no empty folder.
find . -type d -empty -exec touch {}/EMPTY \;
