#!/bin/sh
# Writes the two samples of `.supervisor/` for a new format version, each from a run that is killed:
#     sh tests/formats/write-supervisor.sh target/debug/waypost 2
# The sample of a released version is never written again.
set -eu
waypost=$(realpath "$1") samples=$(realpath "$(dirname "$0")") version=$2
HOME=$(realpath "$(mktemp -d)")
export HOME PATH="$HOME/bin:$PATH" GIT_CONFIG_NOSYSTEM=1
unset XDG_STATE_HOME XDG_CONFIG_HOME
trap 'rm -rf "$HOME"' EXIT

mkdir "$HOME/bin"
cat > "$HOME/bin/agent" <<'AGENT'
#!/bin/sh
cat > /dev/null
case $WAYPOST_GOAL in
failed) echo wrong > src/failed.txt ;;
asking) echo '{"escalate":{"reason":"ambiguity","detail":"Which one?"},"costUsd":0.25}' > "$WAYPOST_RESULT_FILE" ;;
working) kill -KILL "$(cat "$HOME/pid")" ;;
*) echo "$WAYPOST_GOAL" > "src/$WAYPOST_GOAL.txt" ;;
esac
AGENT
chmod +x "$HOME/bin/agent"

goal() { printf '{"id": "%s", "title": "Write %s", "verify": ["grep -q %s src/%s.txt"]}' "$1" "$1" "$1" "$1"; }
project() {
    mkdir -p "$HOME/$1/src" "$HOME/$1/.supervisor" && cd "$HOME/$1"
    echo 'A calculator' > src/README
    echo '{"implementer": {"command": ["agent"]}, "setup": ["true"]}' > .supervisor/project.json
    printf '{"goals": [\n%s\n]}\n' "$2" > .supervisor/goals.json
}
run() { sh -c 'echo $$ > "$HOME/pid"; exec "$0" foreman run' "$waypost" || true; }
keep() {
    rm -rf "$1" && mkdir -p "$1" && cp -R .supervisor "$1/supervisor" && rm "$1/supervisor/.gitignore"
    grep -rl "$HOME" "$1" | xargs sed -i "s|$HOME|/home/ada|g"
}

project calc "$(goal passed), $(goal failed), $(goal asking),
{\"id\": \"unchecked\", \"title\": \"Write unchecked\"}, $(goal working), $(goal waiting)"
git init --quiet --initial-branch main
git config user.name Ada && git config user.email ada@example.test
git add . && git commit --quiet --message Start
run
# While the lock is held, a person's review stays a letter in the inbox.
flock .supervisor/lock "$waypost" foreman pr review unchecked approve
keep "$samples/supervisor-$version"
git fast-export --all > "$samples/supervisor-$version/history"

project plain "$(goal passed), $(goal working)"
run
keep "$samples/supervisor-without-git-$version"
cp -R src "$samples/supervisor-without-git-$version"
