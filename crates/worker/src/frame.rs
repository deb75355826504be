//! What follows the greetings: a byte for the kind, four for the length, and that many more.

use std::io::{self, Read, Write};

use waypost_core::limits::WORKER_MESSAGE_BYTES;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    /// Says only that its sender is still there.
    Beat,
    /// Asks for the job to be cut short.
    Stop,
    /// JSON.
    Message(Vec<u8>),
    /// A piece of a file or a pack. An empty one ends it.
    Bytes(Vec<u8>),
}

impl Frame {
    pub(crate) fn write_to(&self, output: &mut impl Write) -> io::Result<()> {
        let (kind, content) = match self {
            Self::Beat => (b'.', &[][..]),
            Self::Stop => (b'S', &[][..]),
            Self::Message(content) => (b'M', &content[..]),
            Self::Bytes(content) => (b'B', &content[..]),
        };
        let length = u32::try_from(content.len()).map_err(io::Error::other)?;
        output.write_all(&[&[kind], &length.to_be_bytes()[..], content].concat())?;
        output.flush()
    }

    pub(crate) fn read_from(input: &mut impl Read) -> io::Result<Self> {
        let mut head = [0; 5];
        input.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let length = u64::from(u32::from_be_bytes(length));
        let mut content = || {
            if length > WORKER_MESSAGE_BYTES {
                return Err(io::Error::other("it sent a message that is too large"));
            }
            let mut content = Vec::new();
            match input.take(length).read_to_end(&mut content)? as u64 == length {
                true => Ok(content),
                false => Err(io::ErrorKind::UnexpectedEof.into()),
            }
        };
        match (kind, length) {
            (b'.', 0) => Ok(Self::Beat),
            (b'S', 0) => Ok(Self::Stop),
            (b'M', _) => content().map(Self::Message),
            (b'B', _) => content().map(Self::Bytes),
            _ => Err(io::Error::other(
                "something other than waypost wrote to the connection",
            )),
        }
    }
}

/// Reads a worker's output as a drive does, but needs no greeting. It panics if the machine's name holds a
/// control character, or a frame does not read back as it was.
#[cfg(fuzzing)]
#[doc(hidden)]
pub fn read_all_frames(mut input: &[u8]) {
    let mut rest = input;
    if let Ok(machine) = crate::greeting::Side::Worker.hear(&mut rest) {
        assert!(!machine.contains(char::is_control));
        input = rest;
    }
    while let Ok(frame) = Frame::read_from(&mut input) {
        let mut bytes = Vec::new();
        assert!(frame.write_to(&mut bytes).is_ok());
        assert_eq!(Frame::read_from(&mut &bytes[..]).ok(), Some(frame));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_frame_stray_text_and_a_huge_length_are_errors() {
        let mut whole = Vec::new();
        let frame = Frame::Message(b"{}".into());
        frame.write_to(&mut whole).unwrap();
        assert_eq!(Frame::read_from(&mut &whole[..]).unwrap(), frame);
        for cut in 0..whole.len() {
            assert!(Frame::read_from(&mut &whole[..cut]).is_err());
        }
        let error = |bytes: &[u8]| Frame::read_from(&mut { bytes }).unwrap_err().to_string();
        assert!(error(b"srun: job 7 queued").contains("other than waypost"));
        assert!(error(b"M\xff\xff\xff\xff").contains("too large"));
    }
}
