//! Keeping each reply within [`TOOL_REPLY_BYTES`]: lists and files are paged, the rest is shortened.

use serde::Serialize;
use serde_json::{Value, json};
use waypost_core::Problem;
use waypost_core::limits::TOOL_REPLY_BYTES;
use waypost_core::text::one_line;

use crate::Result;

/// What a page holds, which leaves room for the fields around it.
const PAGE_BYTES: usize = TOOL_REPLY_BYTES - 1024;
/// The fields that a shortened object keeps. That is more than any of waypost's own types has.
const FIELDS: usize = 64;

/// `value` as JSON, whole if it fits.
pub(crate) fn whole(value: Value) -> Result<String> {
    Ok(within(value, TOOL_REPLY_BYTES)?.to_string())
}

/// As many of `items` as fit, from `offset` on, under the key `name`.
pub(crate) fn page(name: &str, items: &[impl Serialize], offset: usize) -> Result<Value> {
    let (mut shown, mut bytes) = (Vec::new(), 0);
    for item in items.iter().skip(offset) {
        let item = within(json!(item), PAGE_BYTES / 4)?;
        bytes += item.to_string().len() + 1;
        if bytes > PAGE_BYTES {
            break;
        }
        shown.push(item);
    }
    let next = Some(offset + shown.len()).filter(|&next| next < items.len());
    Ok(json!({name: shown, "total": items.len(), "nextOffset": next}))
}

/// As much of `text` as fits, from the byte `offset` on.
pub(crate) fn text_page(text: &str, offset: usize) -> Value {
    let start = text.floor_char_boundary(offset);
    let rest = &text[start..];
    let mut length = rest.floor_char_boundary(PAGE_BYTES);
    // Escapes make JSON longer than its text.
    while json!(&rest[..length]).to_string().len() > PAGE_BYTES {
        length = rest.floor_char_boundary(length * 7 / 8);
    }
    let next = Some(start + length).filter(|&next| next < text.len());
    json!({"text": &rest[..length], "total": text.len(), "nextOffset": next})
}

pub(crate) fn refusal(why: &Problem) -> String {
    let advice = why.advice().map(|advice| format!("; {advice}"));
    one_line(&format!("{why}{}", advice.unwrap_or_default()), 2000)
}

/// `value`, with its lists and strings cut ever shorter until it fits in `bytes`.
fn within(value: Value, bytes: usize) -> Result<Value> {
    let fits = |value: &Value| value.to_string().len() <= bytes;
    if fits(&value) {
        return Ok(value);
    }
    let mut attempts = [128, 64, 32, 16, 8, 4, 2, 1]
        .into_iter()
        .map(|items| shortened(&value, items, items * 64));
    attempts
        .find(fits)
        .ok_or_else(|| Problem::new("the reply is too large").with_advice("use the command line"))
}

/// Each cut says how much it left out.
fn shortened(value: &Value, items: usize, bytes: usize) -> Value {
    let shorten = |value| shortened(value, items, bytes);
    let more = |all: usize, kept: usize| (all > kept).then(|| format!("… {} more", all - kept));
    match value {
        Value::String(text) if text.len() > bytes => {
            let (kept, cut) = text.split_at(text.floor_char_boundary(bytes));
            format!("{kept}… {} more bytes", cut.len()).into()
        }
        Value::Array(all) => {
            let kept = all.iter().take(items).map(shorten);
            kept.chain(more(all.len(), items).map(Value::from))
                .collect()
        }
        Value::Object(all) => {
            let kept = all.iter().take(FIELDS);
            kept.map(|(key, value)| (key.clone(), shorten(value)))
                .chain(more(all.len(), FIELDS).map(|key| (key, Value::Null)))
                .collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_of_a_text_add_up_to_it_whatever_it_holds() {
        let text = "屋根\u{1}\u{1}\"\r\n".repeat(20_000);
        let (mut joined, mut offset) = (String::new(), Some(0));
        while let Some(from) = offset {
            let page = text_page(&text, from as usize);
            assert!(page.to_string().len() <= TOOL_REPLY_BYTES);
            joined += page["text"].as_str().unwrap();
            offset = page["nextOffset"].as_u64();
        }
        assert!(joined == text);
    }

    #[test]
    fn an_offset_past_the_end_gives_an_empty_last_page() {
        let last = json!({"text": "", "total": 4, "nextOffset": null});
        assert_eq!(text_page("roof", usize::MAX), last);
        let last = json!({"n": [], "total": 1, "nextOffset": null});
        assert_eq!(page("n", &[1], usize::MAX).unwrap(), last);
    }

    #[test]
    fn a_shortened_reply_keeps_its_verdict_and_says_what_is_missing() {
        let errors = vec!["é".repeat(5_000); 1_000];
        let reply = whole(json!({"errors": errors, "passed": false})).unwrap();
        assert!(reply.len() <= TOOL_REPLY_BYTES);
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert_eq!(reply["passed"], false);
        assert_eq!(reply["errors"][16], "… 984 more");
    }
}
