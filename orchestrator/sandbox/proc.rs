//! Reading the kernel's files under `/proc`. One that is missing tells nothing, which is no error,
//! since its process may just have ended.

pub fn read(file: &str) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{file}")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The value of a field, in a file whose lines read like "name: value".
#[cfg(target_os = "linux")]
pub fn field(file: &str, name: &str) -> Option<String> {
    Some(value_in(&read(file)?, name)?.to_owned())
}

fn value_in<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut lines = text.lines();
    let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim())
}

/// Adds up, in bytes, these fields of a file whose lines read like "name: 12" or "name: 12 kB".
pub fn sum_of_fields(file: &str, names: &[&str]) -> Option<u64> {
    let text = read(file)?;
    let bytes_of = |name: &&str| {
        let value = value_in(&text, name)?;
        match value.strip_suffix(" kB") {
            Some(kibibytes) => Some(kibibytes.parse::<u64>().ok()? << 10),
            None => value.parse().ok(),
        }
    };
    names.iter().map(bytes_of).sum()
}
