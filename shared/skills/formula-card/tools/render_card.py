"""校验一首方剂的 JSON 数据，生成不依赖任何外部文件的 HTML 学习卡，以及同名的 SVG。"""

from __future__ import annotations

import argparse
import json
import sys
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from card_picture import draw

ROLES = ("君", "臣", "臣佐", "臣使", "佐", "佐使", "使")
COLOURS = {"君": "jun", "臣": "chen", "佐": "zuo", "使": "shi"}
# 字段的字数上限，超出便排不下。
FORMULA = {"name": 14, "source": 40, "pinyin": 80, "category": 30, "insight": 200}
INGREDIENT = {"name": 8, "dose": 16, "role": 2, "purpose": 60, "preparation": 24}
LISTS = {"actions": 16, "uses": 120, "cautions": 120}
OPTIONAL = {"pinyin", "category", "insight", "preparation"}


def check_text(value: object, where: str, longest: int) -> list[str]:
    if not isinstance(value, str) or not value.strip():
        return [f"{where}：须是非空的文字"]
    return [f"{where}：最多 {longest} 字，现有 {len(value)} 字"] if len(value) > longest else []


def check_fields(data: dict[str, Any], limits: dict[str, int], where: str, others: tuple[str, ...] = ()) -> list[str]:
    # 拼错的字段若不报出来，它的内容就会悄悄从卡片上消失。
    faults = [f"{where}{key}：没有这个字段" for key in data if key not in limits and key not in others]
    for key, longest in limits.items():
        if key not in OPTIONAL or data.get(key) not in (None, ""):
            faults += check_text(data.get(key), where + key, longest)
    return faults


def check_ingredients(herbs: object) -> list[str]:
    if not isinstance(herbs, list) or not herbs or not all(isinstance(herb, dict) for herb in herbs):
        return ["ingredients：须是非空的列表，每味药一个对象"]
    faults = []
    for index, herb in enumerate(herbs):
        where = f"ingredients[{index}]."
        faults += check_fields(herb, INGREDIENT, where)
        if herb.get("role") not in ROLES:
            faults.append(f"{where}role：须是{'、'.join(ROLES)}之一")
        if any(herb.get("name") == earlier.get("name") for earlier in herbs[:index]):
            faults.append(f"{where}name：与前面的药重复")
    if all(herb.get("role") != "君" for herb in herbs):
        faults.append("ingredients：至少要有一味君药")
    return faults


def check(formula: object) -> list[str]:
    """一次列出所有问题，免得改一处、跑一遍。"""
    if not isinstance(formula, dict):
        return ["最外层须是一个对象"]
    faults = check_fields(formula, FORMULA, "", (*LISTS, "ingredients"))
    for key, longest in LISTS.items():
        items = formula.get(key)
        if not isinstance(items, list) or not items:
            faults.append(f"{key}：须是非空的列表")
            continue
        for index, item in enumerate(items):
            faults += check_text(item, f"{key}[{index}]", longest)
    return faults + check_ingredients(formula.get("ingredients"))


def row(herb: dict[str, Any]) -> str:
    text = {key: escape(herb.get(key) or "") for key in INGREDIENT}
    return (
        f'<tr><td><span class="role {COLOURS[herb["role"][0]]}">{text["role"]}</span></td>'
        f'<th scope="row">{text["name"]} <small>{text["preparation"]}</small></th>'
        f'<td class="dose">{text["dose"]}</td><td class="purpose">{text["purpose"]}</td></tr>'
    )


def render(formula: dict[str, Any], herbs: list[dict[str, Any]]) -> str:
    slots = {key: escape(formula.get(key) or "") for key in FORMULA}
    slots |= {key: "".join(f"<li>{escape(item)}</li>" for item in formula[key]) for key in LISTS}
    # “仅供学习”的声明写在模板里，数据无从删改。
    template = Template(Path(__file__).with_name("card.html").read_text(encoding="utf-8"))
    return template.substitute(slots, rows="\n".join(map(row, herbs)), count=len(herbs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="方剂的 JSON 文件")
    parser.add_argument("card", type=Path, help="要生成的 HTML 文件")
    args = parser.parse_args()

    if args.card.suffix != ".html":
        sys.exit(f"卡片的文件名须以 .html 结尾，以免覆盖数据：{args.card}")
    try:
        formula = json.loads(args.data.read_bytes())
    except (OSError, ValueError) as error:
        sys.exit(f"无法把 {args.data} 读作 JSON：{error}")
    if faults := check(formula):
        sys.exit("\n".join([f"{args.data} 有误，未生成卡片：", *faults]))
    herbs = sorted(formula["ingredients"], key=lambda herb: ROLES.index(herb["role"]))
    picture = args.card.with_suffix(".svg")
    try:
        args.card.parent.mkdir(parents=True, exist_ok=True)
        args.card.write_text(render(formula, herbs), encoding="utf-8")
        picture.write_text(draw(formula, herbs), encoding="utf-8")
    except (OSError, UnicodeError) as error:
        sys.exit(f"无法写入 {args.card}：{error}")
    print(args.card, picture, sep="\n")


if __name__ == "__main__":
    main()
