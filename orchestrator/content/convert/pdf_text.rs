//! The text of a PDF's page. A page only places glyphs, so spaces and line ends follow from their
//! gaps. They are taken in the order in which they are drawn, which keeps columns apart.

use std::collections::HashSet;

use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::BfString;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, interpret_page,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Point, Rect};
use unicode_bidi::ParagraphBidiInfo;
use unicode_normalization::UnicodeNormalization;

/// A glyph has coordinates of its own, in which the font's size is this.
const EM: f64 = 1_000.0;
/// A narrower gap is kerning.
const NARROWEST_SPACE: f64 = 0.14 * EM;
/// A smaller step up or down is an index or an exponent.
const LOWEST_LINE: f64 = 0.6 * EM;

/// The accents that TeX draws by themselves over the next letter, each with its combining form.
const ACCENTS: [(char, char); 8] = [
    ('`', '\u{300}'),
    ('´', '\u{301}'),
    ('ˆ', '\u{302}'),
    ('˜', '\u{303}'),
    ('¨', '\u{308}'),
    ('˚', '\u{30a}'),
    ('ˇ', '\u{30c}'),
    ('¸', '\u{327}'),
];

pub struct PageText {
    pub text: String,
    /// How much of the page pictures cover, where all of it is 1.
    pub picture_share: f64,
}

#[derive(Default)]
struct Reader {
    text: String,
    picture_area: f64,
    /// Where the last glyph was placed, and its width.
    last: Option<(Affine, f64)>,
    /// The code and the place of each glyph so far.
    drawn: HashSet<(u32, i64, i64)>,
}

pub fn of(page: &Page<'_>) -> PageText {
    let cache = InterpreterCache::new();
    let (width, height) = page.render_dimensions();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let settings = InterpreterSettings::default();
    let mut context = Context::new(Affine::IDENTITY, area, &cache, page.xref(), settings);
    let mut reader = Reader::default();
    interpret_page(page, &mut context, &mut reader);
    let lines: Vec<_> = reader.text.lines().map(in_reading_order).collect();
    PageText {
        text: lines.join("\n").nfc().collect(),
        picture_share: reader.picture_area / area.area(),
    }
}

/// Hebrew and Arabic are drawn from the left, like all else.
fn in_reading_order(line: &str) -> String {
    ParagraphBidiInfo::new(line, None)
        .reorder_line(0..line.len())
        .into()
}

impl Reader {
    fn add(&mut self, glyph: &Glyph<'_>, place: Affine) {
        // Bold type is often made by drawing the same glyph twice.
        let origin = place * Point::ZERO;
        if !self.drawn.insert((
            glyph.char_code(),
            origin.x.round() as i64,
            origin.y.round() as i64,
        )) {
            return;
        }
        let mut accent = None;
        if let Some((last, width)) = self.last {
            let step = last.inverse() * origin;
            let gap = step.x - width;
            if step.y.abs() > LOWEST_LINE {
                self.text.push('\n');
            } else if gap > 2.0 * EM {
                // A wide gap keeps its width, so that an empty cell of a table shows.
                self.text += &" ".repeat((2.0 * gap / EM).min(80.0) as usize);
            } else if gap > NARROWEST_SPACE && !self.text.ends_with(' ') {
                self.text.push(' ');
            } else if step.x < width / 2.0 {
                accent = ACCENTS
                    .iter()
                    .find(|(alone, _)| self.text.ends_with(*alone));
            }
        }
        if accent.is_some() {
            self.text.pop();
        }
        self.text += &letters_of(glyph);
        self.text.extend(accent.map(|(_, combining)| combining));
        let width = match glyph {
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        self.last = Some((place, width.map_or(EM, f64::from)));
    }
}

fn letters_of(glyph: &Glyph<'_>) -> String {
    match (glyph.as_unicode(), glyph) {
        (Some(BfString::Char(c)), _) if is_typographers_form(c) => c.nfkc().collect(),
        (Some(BfString::Char(c)), _) => c.into(),
        (Some(BfString::String(letters)), _) => letters,
        // TeX's bitmap fonts name no letters, but their codes are ligatures and then much like
        // Latin-1.
        (None, Glyph::Type3(_)) => match u8::try_from(glyph.char_code()) {
            Ok(code @ 27..=31) => ["ff", "fi", "fl", "ffi", "ffl"][usize::from(code - 27)].into(),
            Ok(code @ (33..=126 | 192..=254)) => char::from(code).into(),
            _ => char::REPLACEMENT_CHARACTER.into(),
        },
        (None, Glyph::Outline(_)) => char::REPLACEMENT_CHARACTER.into(),
    }
}

/// A ligature, a joined form in Arabic, or a radical that a font has put for the Chinese character
/// of the same shape. No search would find a word that holds one.
fn is_typographers_form(c: char) -> bool {
    matches!(c, '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fd5}')
}

impl<'a> Device<'a> for Reader {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in run.glyphs() {
            self.add(glyph, props.transform * glyph.transform());
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = f64::from(image.width()) * f64::from(image.height());
        self.picture_area += pixels * props.transform.determinant().abs();
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}
