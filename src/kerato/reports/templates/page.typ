// The page and the parts that every PDF shares. Strings in `data` are shown as they are.
#let data = json(bytes(sys.inputs.data))

#let ink = rgb("#1b2733")
#let muted = rgb("#566573")
#let rule = rgb("#d9e0e6")
#let brand = rgb("#0b5c75")
#let tones = (
  alert: (ink: rgb("#a3261b"), fill: rgb("#fcefed"), mark: "▲"),
  watch: (ink: rgb("#7d5100"), fill: rgb("#fdf5e1"), mark: "◆"),
  good: (ink: rgb("#17663f"), fill: rgb("#eaf6ef"), mark: "●"),
  plain: (ink: ink, fill: rgb("#eef3f6"), mark: "○"),
)

#let small(body) = text(size: 7.5pt, fill: muted, body)

// Label and value pairs in a row.
#let facts(pairs) = for (label, value) in pairs {
  box(inset: (right: 16pt, bottom: 3pt), stack(spacing: 3.5pt, small(label), text(weight: 600, value)))
}

// The answer, in words and with a mark, so that a grey print loses nothing.
#let summary(title, tone: "plain", body) = {
  let look = tones.at(tone)
  block(width: 100%, fill: look.fill, stroke: (left: 2pt + look.ink), inset: (x: 8pt, y: 7pt), breakable: false, {
    block(below: 6pt, text(size: 11.5pt, weight: 600, fill: look.ink)[#text(size: 8pt, look.mark) #title])
    body
  })
}

// Notes as (code, text) or plain strings.
#let notes(items) = list(..items.map(note => if type(note) == str { note } else { note.text }))

#let picture(value, width: 100%) = image(bytes(value.svg), format: "svg", alt: value.alt, width: width)

// The first `text-columns` columns are left-aligned and the rest hold numbers.
#let data-table(header, rows, text-columns: 1, width: auto) = table(
  columns: (1fr,) + (width,) * (header.len() - 1),
  align: (x, _) => if x < text-columns { left } else { right },
  inset: (x: 3pt, y: 2.8pt),
  stroke: (_, y) => (bottom: if y == 0 { 0.6pt + muted } else { 0.3pt + rule }),
  table.header(..header.map(cell => text(size: 7.5pt, weight: 600, fill: muted, cell))),
  ..rows.flatten(),
)

// `subject` names the patient or study on every page, in case the sheets are separated.
#let report(title: "", subject: "", simulated: false, body) = {
  set document(title: title, author: "Kerato " + sys.inputs.version)
  set text(font: ("Source Sans Pro", "DejaVu Sans"), size: 9pt, fill: ink, lang: "en", number-width: "tabular")
  // A pasted address has no place to break, and would run off the page.
  show regex("\\S{60,}"): word => word.text.clusters().join(sym.zws)
  set par(leading: 0.5em, spacing: 0.8em)
  set list(spacing: 0.5em, body-indent: 0.4em, marker: text(fill: muted, "•"))
  show heading: it => block(above: 11pt, below: 5pt, sticky: true, text(size: 10.5pt, weight: 600, fill: brand, it.body))
  set page(
    paper: "a4",
    margin: (x: 14mm, top: 22mm, bottom: 17mm),
    header-ascent: 9pt,
    header: block(width: 100%, stroke: (bottom: 1pt + brand), inset: (bottom: 6pt), grid(
      columns: (auto, 1fr),
      column-gutter: 12pt,
      align: (left + bottom, right + bottom),
      text(size: 15pt, weight: 600)[#text(fill: brand)[Kerato] #h(5pt) #title],
      [#if simulated { text(weight: 600, fill: tones.watch.ink)[SIMULATED #h(6pt)] } #subject],
    )),
    footer: context small(grid(
      columns: (1fr, auto),
      column-gutter: 12pt,
      sys.inputs.disclaimer,
      [Kerato #sys.inputs.version · #counter(page).display("1 / 1", both: true)],
    )),
  )
  if simulated {
    block(width: 100%, fill: tones.watch.fill, inset: 5pt, text(fill: tones.watch.ink, sys.inputs.simulated))
  }
  body
}
