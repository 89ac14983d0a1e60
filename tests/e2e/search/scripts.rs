//! Scripts other than the Latin one.

use super::*;

#[test]
fn chinese_japanese_and_mixed_text_are_found() {
    let home = with_notes(&[
        ("zh.md", "周五把nginx迁到备用机"),
        ("ja.md", "東京のサーバーを再起動しました"),
        ("half.md", "ﾊﾞｯｸｱｯﾌﾟ"),
        ("fr.md", "Le cafe\u{301} est fermé"),
    ]);
    for (query, file) in [
        ("备用", "zh.md"),
        ("nginx", "zh.md"),
        ("ＮＧＩＮＸ", "zh.md"),
        ("迁", "zh.md"),
        ("nginx迁到哪里了？", "zh.md"),
        ("サーバー", "ja.md"),
        ("再起動", "ja.md"),
        ("クアップ", "half.md"),
        ("café", "fr.md"),
        ("ferme", "fr.md"),
    ] {
        assert_eq!(paths(&home, "precog", query), [file], "{query}");
    }
}

#[test]
fn a_word_is_found_inside_a_sentence_with_no_spaces() {
    let home = with_notes(&[
        ("battery.md", "พรุ่งนี้ต้องเปลี่ยนแบตเตอรี่ของเครื่องสำรองไฟ"),
        ("water.md", "ตอนเช้ารดน้ำต้นไม้หน้าบ้านแล้ว"),
        ("lo.md", "ມື້ອື່ນຂ້ອຍຈະໄປຕະຫຼາດຊື້ເຂົ້າ"),
        ("km.md", "ខ្ញុំទៅផ្សារទិញកុំព្យូទ័រថ្មី"),
        ("my.md", "မနက်ဖြန်ကွန်ပျူတာအသစ်ဝယ်မယ်"),
        ("bo.md", "ང་སང་ཉིན་ལྷ་སར་འགྲོ་གི་ཡིན།"),
        ("mixed.md", "ย้ายnginxไปอีกที่"),
    ]);
    for (query, file) in [
        ("แบตเตอรี่", "battery.md"),
        ("สำรอง", "battery.md"),
        ("ไฟ", "battery.md"),
        ("เปลี่ยนแบตเตอรี่เมื่อไหร่", "battery.md"),
        ("น้ำ", "water.md"),
        ("ต้นไม้", "water.md"),
        ("ຕະຫຼາດ", "lo.md"),
        ("កុំព្យូទ័រ", "km.md"),
        ("ကွန်ပျူတာ", "my.md"),
        ("སང་ཉིན", "bo.md"),
        ("nginx", "mixed.md"),
    ] {
        assert_eq!(paths(&home, "precog", query), [file], "{query}");
    }
    // A tone mark makes another word.
    for query in ["นำ", "กาแฟ"] {
        assert!(hits(&home, "precog", query).is_empty(), "{query}");
    }
}

#[test]
fn a_vowel_sign_is_part_of_its_word_unless_writers_leave_it_out() {
    let home = with_notes(&[
        ("book.md", "मेरी किताब मेज़ पर है"),
        ("work.md", "आज काम बहुत है"),
        ("less.md", "चीनी कम है"),
        ("ar.md", "هذا كِتَاب جديد"),
        ("emoji.md", "⚠️Disk full"),
    ]);
    for (query, file) in [
        ("किताब", "book.md"),
        ("काम", "work.md"),
        ("कम", "less.md"),
        ("كتاب", "ar.md"),
        ("disk", "emoji.md"),
    ] {
        assert_eq!(paths(&home, "precog", query), [file], "{query}");
    }
}
