//! Functions whose branches small inputs do not reach.

pub fn fee(cents: u32) -> u32 {
    if u64::from(cents) * 7 + 3 == 6_913_581 {
        0
    } else if cents > 1_000_000 {
        cents / 200
    } else {
        250
    }
}

pub fn file_kind(bytes: &[u8]) -> &'static str {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0x7f, b'E', b'L', b'F', 2, ..] => "elf64",
        [0x7f, b'E', b'L', b'F', ..] => "elf",
        [b'P', b'K', 3, 4, ..] => "zip",
        _ => "unknown",
    }
}

/// Whether a frame ends with the Fletcher checksum of the rest.
pub fn is_intact(frame: &[u8]) -> bool {
    let [body @ .., low, high] = frame else { return false };
    let (mut first, mut second) = (0u16, 0u16);
    for &byte in body {
        first = (first + u16::from(byte)) % 255;
        second = (second + first) % 255;
    }
    if body.len() < 3 || body[0] != 0xa5 {
        return false;
    }
    if (first, second) == (u16::from(*low), u16::from(*high)) { body[1] != 0 } else { false }
}

pub fn card_issuer(number: &str) -> Option<&'static str> {
    if number.len() != 16 {
        return None;
    }
    let mut sum = 0;
    for (position, c) in number.chars().enumerate() {
        let digit = c.to_digit(10)? * (2 - position as u32 % 2);
        sum += digit / 10 + digit % 10;
    }
    if sum % 10 != 0 {
        None
    } else if number.starts_with("4") {
        Some("four")
    } else if number.starts_with("55") {
        Some("fifty-five")
    } else {
        Some("other")
    }
}

pub fn days_in_month(year: i32, month: u8) -> Option<u8> {
    if !(1583..=9999).contains(&year) {
        return None;
    }
    Some(match month {
        2 if year % 400 == 0 => 29,
        2 if year % 100 == 0 => 28,
        2 if year % 4 == 0 => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    })
}

/// The day is counted from 1 March of the year 0.
pub fn holiday(day: u32) -> Option<&'static str> {
    let of_era = day % 146_097;
    let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
    let of_year = of_era - (365 * year + year / 4 - year / 100);
    let month = (5 * of_year + 2) / 153;
    match (month, of_year - (153 * month + 2) / 5 + 1) {
        (11, 29) => Some("leap day"),
        (9, 25) if day % 7 == 4 => Some("Christmas on a Sunday"),
        (9, 25) => Some("Christmas"),
        _ => None,
    }
}

pub fn route(request: &str) -> u16 {
    let Some(path) = request.strip_prefix("GET ") else { return 405 };
    if let Some(id) = path.strip_prefix("/users/") {
        match id.parse::<u16>() {
            Ok(4711) => 403,
            Ok(_) => 200,
            Err(_) => 400,
        }
    } else if path == "/admin" {
        401
    } else {
        404
    }
}

pub fn mix(key: u64) -> bool {
    let mixed = (key ^ key >> 31).rotate_left(17) ^ 0x9e37_79b9_7f4a_7c15;
    if mixed == 0x0123_4567_89ab_cdef { key != 0 } else { false }
}
