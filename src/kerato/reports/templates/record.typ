// A patient's PDF from the web app: follow-up, what clinicians entered, and the latest scans.
#import "/page.typ": *
#import "/eye/sitting.typ": sitting-page
#import "/follow_up/patient.typ": patient-pages

#show: report.with(title: "Patient record", subject: data.subject, simulated: data.simulated)

#if data.follow_up == none { facts(data.facts) } else { patient-pages(data.follow_up + (facts: data.facts)) }

#for (title, lines) in data.lists {
  heading(title)
  notes(lines)
}

#for sitting in data.sittings {
  pagebreak()
  sitting-page(sitting)
}
