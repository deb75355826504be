use serde_json::json;

use super::*;

fn event(kind: &str) -> Event {
    Event::new(Timestamp::from_unix_millis(0), kind)
}

fn kinds(log: &EventLog) -> Vec<String> {
    let events = log.last(usize::MAX).unwrap();
    events.into_iter().map(|event| event.kind).collect()
}

#[test]
fn a_line_has_sorted_keys_and_spaced_separators() {
    let event = event("x").with("z", json!([1, {"b": 1, "a": "\n"}]));
    assert_eq!(
        event.with("goal", "G1").with_status("pass").to_string(),
        r#"{"data": {"goal": "G1", "z": [1, {"a": "\n", "b": 1}]}, "status": "pass", "ts": "1970-01-01T00:00:00+00:00", "type": "x"}"#
    );
}

#[test]
fn a_torn_or_unreadable_line_hides_no_other() {
    let dir = camino_tempfile::tempdir().unwrap();
    let log = EventLog::in_folder(dir.path());
    let endless = format!(r#"{{"type": "{}"}}"#, "x".repeat(2 * limits::EVENT_BYTES));
    let lines: [&[u8]; 4] = [
        b"\xef\xbb\xbf{\"type\": \"first\"}\r\n\r\n\xff\xfe\n[1]\n",
        endless.as_bytes(),
        b"\n{\"type\": \"second\"}\n",
        b"{\"type\": \"to",
    ];
    fs::write(&log.path, lines.concat()).unwrap();
    log.append(&event("last")).unwrap();
    let bad = Event::MALFORMED;
    assert_eq!(kinds(&log), ["first", bad, bad, bad, "second", bad, "last"]);
    assert_eq!(log.count().unwrap(), 7);
}

#[test]
fn parallel_writers_lose_nothing_and_a_search_finds_each_once() {
    let dir = camino_tempfile::tempdir().unwrap();
    let log = &EventLog::in_folder(&dir.path().join("not/yet"));
    std::thread::scope(|scope| {
        for writer in ["ant", "bee", "cat", "doe"] {
            scope.spawn(move || {
                for n in 0..100 {
                    let event = event(writer).with_message(writer.repeat(n * 20));
                    log.append(&event.with("n", n)).unwrap();
                }
            });
        }
    });
    assert_eq!(log.count().unwrap(), 400);
    let mut found = Vec::new();
    let collect = |event: Event| {
        found.push(event.data["n"].as_u64().unwrap());
        ControlFlow::Continue(())
    };
    log.search(&["bee", "eeb"], collect).unwrap();
    assert_eq!(found, (0..100).rev().collect::<Vec<_>>());
}

#[test]
fn an_event_past_the_limit_is_refused() {
    let dir = camino_tempfile::tempdir().unwrap();
    let log = EventLog::in_folder(dir.path());
    let huge = event("x").with_message("x".repeat(limits::EVENT_BYTES));
    let error = log.append(&huge).unwrap_err();
    assert!(error.to_string().contains("limit of 1 MiB"), "{error}");
    assert!(kinds(&log).is_empty());
}
