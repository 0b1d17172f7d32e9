# Each body goes into site.html. The comment above a page says what becomes of it.

# Kept.
- url: https://science.example/tides
  title: Why most coasts have two tides a day
  body: &tides |
    <p>The Moon pulls on every part of the Earth, but it does not pull on every part equally. Water on the near side is
    drawn a little more strongly than the planet as a whole, and water on the far side a little less. That difference
    stretches the oceans along the line that joins the two bodies.</p>
    <p>As the Earth turns, a harbour passes through both ends of the stretch, so the sea rises and falls twice. The Moon
    has moved along its orbit in the meantime, which is why high water comes about fifty minutes later each day.</p>
    <p>The Sun raises a tide of its own, not quite half as large. At new and full moon the two add up to make spring
    tides, and at the quarters they work against each other to make the gentler neap tides.</p>
    <p>Real coasts complicate the picture. A bay of the right length sloshes in step with the ocean outside it, much as a
    swing climbs when it is pushed at the right moment. In such places the water can rise by more than ten metres, while
    a nearly closed sea barely moves at all.</p>

# minhash: a reprint of the first page.
- url: https://reprints.example/2025/two-tides
  title: Two tides a day, explained
  body: *tides

# Kept, after c4 has deleted the footnote marks and the line about scripts.
- url: https://food.example/sourdough
  title: What happens inside a sourdough starter
  body: |
    <p>A starter is a paste of flour and water in which yeasts and bacteria have settled.[1] The yeasts turn sugar into
    the gas that lifts the loaf, and the bacteria make the acids that give the bread its taste.</p>
    <p>The acid also guards the jar. Most moulds and spoilage germs cannot bear it, so a culture that is fed on time
    keeps itself clean for years.[citation needed] A neglected one grows a grey liquid on top, which looks alarming but
    only means that the food has run out.</p>
    <p>The timer in this recipe works only when JavaScript is switched on in your browser.</p>
    <p>Temperature is the baker's main control. A warm kitchen hurries everything along, and a night in the refrigerator
    slows the yeast enough for flavour to build up before the dough has risen too far.</p>
    <p>To see whether a starter is ready, mark its height after feeding. If it doubles within about six hours and smells
    of fruit and yoghurt, it is strong enough to raise a loaf.</p>

# Kept, after pii has masked the e-mail address and the public IP address, and left the private one alone.
- url: https://computers.example/name-lookups
  title: Finding out why a name will not resolve
  body: |
    <p>When a browser says that a site cannot be found, the fault often lies with the name lookup and not with the site.
    A few minutes of checking will tell you which of the two it is.</p>
    <p>Start with the router, which on many home networks answers at 192.168.0.1. If its status page opens, the cable or
    the wireless link is sound, and the trouble must be further out.</p>
    <p>Next, send the same question to a public resolver such as 9.9.9.9 and compare the replies. An answer from there,
    together with silence from your provider, points firmly at the provider's server. Remember that answers are cached,
    so a record that was mended an hour ago may still look broken on your machine.</p>
    <p>If neither server knows the name, the domain may simply have expired. Readers who are still stuck can describe
    what they have tried in a message to help.desk@computers.example.com, and we will cover it in a later column.</p>

# Kept.
- url: https://science.example/autumn-leaves
  title: Where the colours of autumn come from
  body: |
    <p>A green leaf is an expensive thing, and a tree does not throw it away without first taking back what it can. As
    the nights lengthen, the tree breaks down its chlorophyll and moves the nitrogen into the twigs for the winter.</p>
    <h2>Yellow was there all along</h2>
    <p>Once the green has faded, pigments that were present through the summer come into view. They belong to the same
    family that colours carrots, and they are the reason why birches and poplars turn gold so reliably.</p>
    <h2>Red is made to order</h2>
    <p>The reds are different, because the leaf builds them from sugar in its last few weeks. Bright days and cool nights
    trap the most sugar, so the finest displays follow a dry and sunny September. Botanists still argue about what the
    tree gains. The pigment may shade the leaf while it is being emptied, or it may warn insects to lay elsewhere.</p>

# url: a banned word in the address.
- url: https://spam.example/free-porn-videos
  title: Click here now
  body: <p>This page is never read, because its address is enough to remove it.</p>

# extract: no text without a script.
- url: https://app.example/
  raw: <html><body><div id="root"></div><script src="/bundle.js"></script></body></html>

# Not a document: counted by its status.
- url: https://science.example/moved-away
  status: 404 Not Found
  title: Page not found
  body: <p>There is nothing at this address.</p>

# language: German.
- url: https://garten.example/kompost
  title: Wie aus Küchenabfällen gute Erde wird
  body: |
    <p>Ein Komposthaufen braucht Luft, etwas Feuchtigkeit und eine gute Mischung. Wer nur Rasenschnitt aufschichtet,
    erhält eine nasse, übel riechende Masse. Kommen aber dürre Zweige und Laub dazwischen, wird es im Inneren schon nach
    wenigen Tagen spürbar warm.</p>
    <p>Nach etwa drei Monaten setzt man den Haufen einmal um, damit auch der Rand in die Mitte gelangt. Im nächsten
    Frühjahr ist die Erde dunkel und krümelig, und sie riecht angenehm nach Wald.</p>

# gopher_repetition: one sentence again and again.
- url: https://shop.example/garden-hoses
  title: The best garden hoses for every garden
  body: |
    <p>Are you looking for the best garden hose? We sell the best garden hose at the best price in town, and the best
    garden hose is ready to ship today. If you live in the north, we sell the best garden hose at the best price in town,
    and the best garden hose is ready to ship today.</p>
    <p>If you live in the south, we sell the best garden hose at the best price in town, and the best garden hose is
    ready to ship today. Wherever you live, we sell the best garden hose at the best price in town, and the best garden
    hose is ready to ship today.</p>

# gopher_quality: too short.
- url: https://library.example/closed
  title: Holiday opening hours
  body: |
    <p>The reading room will be closed on Monday while its floor is being repaired. You can still return books through
    the slot beside the main door, and no fines are charged for that day.</p>

# c4: filler left in a template.
- url: https://studio.example/about
  title: About our studio
  body: |
    <p>We are a small team with a love of good design, and we have been making things together for many years. This
    paragraph should tell visitors what the company does and why they ought to trust it with their next project.</p>
    <p>Lorem ipsum goes here until somebody finds the time to write the rest of the page. Replace it with two or three
    sentences about your history, then add a photograph of the office and a link to the contact form.</p>

# fineweb_quality: lines that are not sentences.
- url: https://market.example/listings
  title: Things for sale in your area this week
  body: |
    <p>Solid oak dining table with six matching chairs and a spare leaf for large dinners</p>
    <p>Touring bicycle in the larger frame size with new tyres and a rack for luggage</p>
    <p>Box of assorted glass jars that would be ideal for jam or pickled vegetables</p>
    <p>Upright piano free to anyone who can carry it down from the third floor</p>
    <p>Electric lawn mower barely used since we moved to a flat without any grass</p>
    <p>Complete set of encyclopedias missing only the volume about rivers and roads</p>
    <p>Warm winter coat in dark green wool that has never been worn outdoors</p>
