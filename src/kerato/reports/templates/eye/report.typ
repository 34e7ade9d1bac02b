#import "/page.typ": data, report
#import "/eye/sitting.typ": sitting-page

#for sitting in data.pages {
  report(title: "Corneal tomography", subject: sitting.subject, simulated: sitting.simulated, sitting-page(sitting))
}
