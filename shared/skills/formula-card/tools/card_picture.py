"""把校验过的方剂排成 SVG。`attach` 会把它转成图片，在手机的聊天里可以直接看。"""

from __future__ import annotations

import re
import unicodedata
from html import escape
from typing import Any

WIDTH, MARGIN = 640, 44
PAPER, INK, FAINT, RULE, RED = "#fbf7ec", "#2b2520", "#6f6455", "#ddd2b9", "#a3301f"
COLOURS = {"君": RED, "臣": "#96651b", "佐": "#3f6b57", "使": "#45607f"}
FONTS = "Noto Serif CJK SC, Source Han Serif SC, Songti SC, Noto Sans CJK SC, WenQuanYi Micro Hei, serif"
# 标点跟着前一个字走，免得落在行首；西文单词不拆开。
PIECE = re.compile(r"(?:[A-Za-zÀ-ǜ]{1,20}|.)[，。、；：！？）》”]*")


def width_of(text: str, size: int) -> float:
    return size * sum(1.0 if unicodedata.east_asian_width(char) in "WF" else 0.62 for char in text)


def wrapped(text: str, size: int, room: int) -> list[str]:
    """SVG 不会自己换行。"""
    lines = [""]
    for piece in PIECE.findall(" ".join(text.split())):
        if width_of(lines[-1] + piece, size) > room:
            lines.append("")
        lines[-1] += piece
    return lines


class Card:
    """自上而下排版。`top` 是下一行的上沿。"""

    def __init__(self) -> None:
        self.shapes: list[str] = []
        self.top = MARGIN

    def write(self, text: str, size: int, colour: str, left: int = MARGIN) -> None:
        for line in filter(None, wrapped(text, size, WIDTH - MARGIN - left)):
            self.shapes.append(
                f'<text x="{left}" y="{self.top + size}" font-size="{size}" fill="{colour}">{escape(line)}</text>'
            )
            self.top += size * 3 // 2

    def rule(self, colour: str) -> None:
        self.shapes.append(f'<path d="M{MARGIN} {self.top + 6}H{WIDTH - MARGIN}" stroke="{colour}"/>')
        self.top += 18

    def herb(self, herb: dict[str, Any]) -> None:
        role = herb["role"]
        self.shapes.append(
            f'<rect x="{MARGIN}" y="{self.top}" width="48" height="32" rx="4" fill="{COLOURS[role[0]]}"/>'
        )
        self.shapes.append(
            f'<text x="{MARGIN + 24}" y="{self.top + 23}" font-size="18" fill="#fff" text-anchor="middle">{role}</text>'
        )
        preparation = f"（{herb['preparation']}）" if herb.get("preparation") else " "
        self.write(f"{herb['name']}{preparation}{herb['dose']}", 24, INK, MARGIN + 64)
        self.write(herb["purpose"], 18, FAINT, MARGIN + 64)
        self.rule(RULE)

    def section(self, title: str, items: list[str]) -> None:
        self.write(title, 20, RED)
        for item in items:
            self.write(item, 20, INK, MARGIN + 20)
        self.top += 12


def draw(formula: dict[str, Any], herbs: list[dict[str, Any]]) -> str:
    card = Card()
    card.write(formula.get("category") or "", 18, RED)
    card.write(formula["name"], 52, INK)
    card.write(f"{formula.get('pinyin') or ''} 出自{formula['source']}", 20, FAINT)
    card.rule(RED)
    card.write(f"共 {len(herbs)} 味 · 剂量为原书古制，不可按今制取用", 16, FAINT)
    card.top += 12
    for herb in herbs:
        card.herb(herb)
    if formula.get("insight"):
        card.section("配伍要点", [formula["insight"]])
    card.section("功用", ["，".join(formula["actions"])])
    card.section("主治", formula["uses"])
    card.section("注意", formula["cautions"])
    card.rule(RULE)
    card.write("仅供学习，不构成医疗建议", 18, RED)
    card.write("内容由模型整理，请以原书为准。用药请咨询执业医师。", 15, FAINT)
    card.write("Study material, not medical advice.", 15, FAINT)
    height = card.top + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="{FONTS}">',
            f'<rect width="{WIDTH}" height="{height}" fill="{PAPER}"/>',
            f'<rect x="13" y="13" width="{WIDTH - 26}" height="{height - 26}" fill="none" stroke="#c5a98c"/>',
            *card.shapes,
            "</svg>\n",
        ]
    )
