from playwright.async_api import expect

from tests.web.stage import HaltingModel

ANSWER = r"""## The roots of \(ax^2 + bx + c\)

With \(a_1 * b_1 * c_1 \ne 0\), which costs $5 and $6, or \(\frac{\sum_i^n x_i}{2}\):
\[
x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}
\]
1. A matrix:
   $$
   \begin{pmatrix} 1 & 2 \\[2pt]
   - 3 & 4 \end{pmatrix}
   =
   A
   $$
2. In a line, $$E = mc^2$$ and 设\(x\)为.
   A new line, \[ y \]
   and no empty one.

| Name | Value |
|---|---|
| Euler | \(e^{i\pi}\) |

> \[ \int_0^\infty e^{-x^2}\,dx = a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p \]

Broken: \(\frac{1}{\) The end
"""
NOT_FORMULAS = [
    "It is $5 and $6, or US$7-$8.",
    "Set $HOME/$USER and ${A}_${B}.",
    "Rated $$ or $$$, from $$ to $$.",
    "Use /tmp/a_$$.log and /tmp/b_$$.log, or $$x and $$y.",
]


async def test_formulas_are_typeset(site, ui):
    site.play(ANSWER)
    await ui.say("Solve it", until="The end")
    typeset = ui.page.locator(".katex annotation")
    await expect(typeset).to_have_count(10)
    assert (await typeset.all_text_contents())[1] == r"a_1 * b_1 * c_1 \ne 0"
    await expect(ui.page.locator(".katex-display")).to_have_count(5)
    await expect(ui.page.locator(".answer li br")).to_have_count(1)
    await ui.sees("which costs $5 and $6, or")
    await ui.sees(r"\(\frac{1}{\)")
    await ui.page.evaluate("document.fonts.ready")
    assert await ui.page.evaluate("[...document.fonts].some((f) => f.family == 'KaTeX_Math' && f.status == 'loaded')")
    await ui.look("formulas")


async def test_prices_variables_and_code_are_left_alone_and_load_nothing(site, ui):
    site.play("\n\n".join([*NOT_FORMULAS, r"See \[1\], `\(x\)` and `$$y$$`.", "```\n$$\nz\n$$\n```", "The end"]))
    await ui.say("How much?", until="The end")
    shown = await ui.page.locator(".answer .prose :is(p, pre)").all_text_contents()
    assert shown == [*NOT_FORMULAS, r"See [1], \(x\) and $$y$$.", "$$\nz\n$$", "The end"]
    await expect(ui.page.locator(".formula")).to_have_count(0)
    loaded = await ui.page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    assert not [name for name in loaded if "typeset" in name or "KaTeX" in name]


async def test_tex_makes_no_markup_and_bad_tex_stays_text(site, ui):
    texs = [r"\href{/a}{b}", r"\includegraphics{/a.png}", r"\htmlId{mine}{b}", r"\text{<b>b</b>}", r"<b>b</b> \nosuch"]
    texs += [r"\def\a{\a\a}\a", "{" * 2000 + "}" * 2000, r"\rule{9999em}{9999em}", "x"]
    site.play("\n\n".join(rf"\({tex}\)" for tex in texs) + "\n\nThe end")
    await ui.say("Go", until="The end")
    answer = ui.page.locator(".answer .prose")
    await expect(answer.locator(".formula").last.locator(".katex")).to_be_attached()
    await expect(answer.locator("a, img, b, #mine")).to_have_count(0)
    await ui.sees(r"\(<b>b</b> \nosuch\)")
    assert (await answer.bounding_box())["height"] < 5000


async def test_a_formula_shows_its_source_until_it_is_closed(site, ui):
    model = site.script.model = HaltingModel([""], "So\n\\[\na_1 \\\\\n- b")
    await ui.say("Go")
    await expect(ui.page.locator(".formula")).to_have_text("\\[\na_1 \\\\\n- b")
    model.say("\n\\]")
    await expect(ui.page.locator(".katex-display")).to_be_visible()
