//! Making a picture ready for any model.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgb, RgbImage, RgbaImage};

use super::Encoded;

/// Anthropic takes no longer side once a conversation has twenty pictures.
pub const LONGEST_SIDE: u32 = 2_000;
const MOST_PIXELS: u64 = 250_000_000;
/// A screenshot or a drawing is sharper as a PNG. One that is larger than this is a photo.
const LARGEST_PNG: usize = 1 << 20;
const MOST_PIECES: u32 = 8;
const JPEG_QUALITY: u8 = 85;
const DAMAGED: &str =
    "the picture is damaged, or in a rare variant of its format; save it as JPEG or PNG";

pub fn prepare(bytes: &[u8]) -> Result<Vec<Encoded>> {
    if infer::image::is_heif(bytes) {
        let decoded = heif_oxide::decode_bytes(bytes).context(DAMAGED)?;
        let pixels = RgbaImage::from_raw(decoded.width, decoded.height, decoded.to_rgba8());
        return Ok(vec![as_jpeg(&shrunk(pixels.context(DAMAGED)?.into()))?]);
    }
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    // The process has a limit of its own.
    reader.no_limits();
    let is_photo = reader.format() == Some(ImageFormat::Jpeg);
    let mut decoder = reader.into_decoder().context(DAMAGED)?;
    let (width, height) = decoder.dimensions();
    ensure!(
        u64::from(width) * u64::from(height) <= MOST_PIXELS,
        "at {width} by {height} it is over 250 megapixels; shrink it"
    );
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let whole = DynamicImage::from_decoder(decoder).context(DAMAGED)?;
    let mut pieces = Vec::new();
    for (piece, number) in screens_of(whole).into_iter().zip(1..) {
        let mut piece = shrunk(piece);
        piece.apply_orientation(orientation);
        let encoded = if is_photo {
            as_jpeg(&piece)?
        } else {
            encode(&piece)?
        };
        pieces.push(Encoded {
            note: (number > 1).then(|| format!("part {number}")),
            ..encoded
        });
    }
    Ok(pieces)
}

/// Cuts a picture as tall as a whole web page into pieces, since its text could not be read once
/// shrunk.
fn screens_of(picture: DynamicImage) -> Vec<DynamicImage> {
    let width = picture.width();
    let height = picture.height();
    if height <= LONGEST_SIDE || height / 3 <= width {
        return vec![picture];
    }
    let step = LONGEST_SIDE.max(height.div_ceil(MOST_PIECES));
    let tops = (0..height).step_by(step as usize);
    tops.map(|top| picture.crop_imm(0, top, width, step))
        .collect()
}

/// Only the pixels are written, so the place and the time of a photo stay behind.
pub fn encode(picture: &DynamicImage) -> Result<Encoded> {
    let mut png = Cursor::new(Vec::new());
    DynamicImage::from(on_white(picture)).write_to(&mut png, ImageFormat::Png)?;
    if png.get_ref().len() > LARGEST_PNG {
        return as_jpeg(picture);
    }
    Ok(Encoded::new(png.get_ref(), "png"))
}

fn as_jpeg(picture: &DynamicImage) -> Result<Encoded> {
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&on_white(picture))?;
    Ok(Encoded::new(&jpeg, "jpg"))
}

fn shrunk(picture: DynamicImage) -> DynamicImage {
    if picture.width().max(picture.height()) <= LONGEST_SIDE {
        return picture;
    }
    picture.thumbnail(LONGEST_SIDE, LONGEST_SIDE)
}

/// Some services drop transparency, which turns dark writing on nothing into black on black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    if !picture.has_alpha() {
        return picture.to_rgb8();
    }
    let pixels = picture.to_rgba8();
    RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels[(x, y)].0.map(u32::from);
        Rgb([red, green, blue].map(|colour| (colour * alpha / 255 + 255 - alpha) as u8))
    })
}
