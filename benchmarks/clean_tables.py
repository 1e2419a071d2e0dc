"""Seeded tables with no errors, and with what tempts a cleaner to see some.

They have exact rules, rules with exceptions, long tails of rare values, real values a letter apart, and empty cells.
"""

import random
from datetime import date, timedelta
from itertools import accumulate, product

import polars as pl
import pycountry


def _list(text):
    return [each.strip() for each in text.split(",")]


GIVEN = _list(
    """Maria, James, Anna, John, David, Sarah, Michael, Laura, Daniel, Emma, José, Sofia, Peter, Julia, Mark, Elena,
    Thomas, Hannah, Ahmed, Chloé, Robert, Priya, Paul, Mei, Martin, Olga, Luis, Fatima, Eric, Karen, Jürgen, Nina, Omar,
    Grace, Mario, Sara, Jon, Anne, Erik, Marc, Julian, Daniela, Paula, Hanna, Karin, Joan, Zoë, Björn, Kwame, Yuki,
    Noah, Ingrid, Tomás, Aisha, Ravi, Siobhán, Dmitri, Leila, Andrés, Wei, Marta, Martha, Stephen, Steven, Renée"""
)
FAMILY = _list(
    """Smith, Garcia, Johnson, Müller, Brown, Nguyen, Miller, Patel, Wilson, Kim, Martinez, Taylor, Chen, Rossi, Clark,
    Hansen, Silva, O'Brien, Novak, Lopez, Schmidt, Dubois, Khan, Meyer, Peterson, Cohen, Okafor, Tanaka, Reid, Núñez,
    Clarke, Hanson, Meier, Petersen, Schmitt, Browne, Reed, Chan, Smyth, Johnston, Lefèvre, McDonald, MacDonald, Weiß"""
)
_STEMS = _list(
    """Ash, Black, Brad, Brook, Cald, Carl, Craw, Dal, East, Fair, Glen, Green, Hal, Hart, Haw, King, Lang, Lind, Mar,
    Mill, New, Nor, Oak, Pem, Red, Rose, Shel, Stan, Thorn, Wake, West, Whit, Win, Wood"""
)
_ENDS = _list("ford, ton, ley, wood, field, well, by, more, worth, ridge, man, berg, stone, wick, dale, bury")
COMPOUNDS = [stem + end for stem, end in product(_STEMS, _ENDS) if stem.lower() != end]
GOODS = {
    "Kitchen": _list("Kettle, Saucepan, Bread Knife, Colander, Cafetière, Mixing Bowl, Pan, Mug, Jug"),
    "Garden": _list("Spade, Hose, Hoe, Watering Can, Rake, Planter, Shears, Bird Feeder"),
    "Office": _list("Stapler, Desk Lamp, Binder, Pen, Notebook, Chair, Letter Tray"),
    "Tools": _list("Hammer, Drill, Clamp, Spanner Set, Chisel, File, Tape Measure, Saw"),
    "Textiles": _list("Rug, Towel, Cushion, Blanket, Apron, Curtain"),
    "Lighting": _list("Floor Lamp, Lantern, Spotlight, Pendant"),
}
COLOURS = _list("Black, White, Grey, Blue, Red, Green, Natural, Silver, Cream, Navy, Teal, Rose, Rust, Crème Brûlée")


class Draw(random.Random):
    def skewed(self, values, count, power=1.0):
        """By Zipf's law: the earlier, the commoner."""
        weights = accumulate(rank**-power for rank in range(1, len(values) + 1))
        return self.choices(values, cum_weights=list(weights), k=count)

    def shuffled(self, values):
        return self.sample(values, len(values))

    def people(self, count):
        families = FAMILY + self.shuffled(COMPOUNDS)
        return list(zip(self.skewed(GIVEN, count, 0.7), self.skewed(families, count, 0.8), strict=True))

    def places(self, count):
        """Postcode, town and state. A town has several postcodes, and some names recur in another state."""
        states = sorted(each.code[3:] for each in pycountry.subdivisions.get(country_code="US"))
        names = self.sample(COMPOUNDS, count // 2)
        towns = list(zip(names + names[:3], self.skewed(self.shuffled(states), len(names) + 3), strict=True))
        codes = self.sample(range(1000, 99_999), count)
        return [(f"{code:05}", *town) for code, town in zip(codes, self.skewed(towns, count, 0.5), strict=True)]

    def day(self, year, span):
        return date(year, 1, 1) + timedelta(self.randrange(span))

    def mostly(self, usual, others, share):
        """`usual`, but for a share of legitimate exceptions."""
        return self.choice(others) if self.random() < share else usual

    def sometimes(self, value, share):
        return value if self.random() < share else None

    def phone(self):
        return f"({self.randint(201, 989)}) 555-{self.randrange(10_000):04}"

    def street(self):
        return f"{self.randint(1, 400)} {self.choice(COMPOUNDS)} {self.choice(_list('Street, Road, Avenue, Lane'))}"

    def goods(self, count):
        """Name and category."""
        things = [(thing, category) for category, things in GOODS.items() for thing in things]
        styles = _list("Classic, Compact, Large, Small, Steel, Oak, Folding, Pro, Mini, Midi, Deluxe, Travel")
        return [(f"{style} {thing}", kind) for style, (thing, kind) in self.sample([*product(styles, things)], count)]


def _table(names, rows):
    cells = [[None if cell is None else str(cell) for cell in row] for row in rows]
    return pl.DataFrame(cells, dict.fromkeys(names.split(), pl.String), orient="row")


def orders(seed=1):
    """Customers and products repeat. A few orders go to another address, or have a sale price."""
    draw = Draw(seed)
    places = draw.places(160)
    homes = zip(draw.people(600), draw.skewed(places, 600, 0.6), strict=True)
    customers = [(f"C{4000 + at}", " ".join(name), home) for at, (name, home) in enumerate(homes)]
    goods = [(f"SKU-{1000 + 7 * at}", *good, draw.randint(3, 120) - 0.01) for at, good in enumerate(draw.goods(150))]
    days, rows = sorted(draw.day(2023, 540) for _ in range(5000)), []
    for day, (number, name, home), (*good, price) in zip(
        days, draw.skewed(customers, 5000, 0.7), draw.skewed(goods, 5000), strict=True
    ):
        price, count = round(draw.mostly(price, [price * 0.8], 0.03), 2), draw.skewed(range(1, 13), 1, 2)[0]
        (status,) = draw.skewed(_list("Delivered, Shipped, Returned, Cancelled, On hold"), 1, 2.5)
        shipped = None if status in ("Cancelled", "On hold") else day + timedelta(draw.randint(1, 6))
        money = count, f"{price:.2f}", f"{price * count:.2f}"
        rows.append((70_001 + len(rows), day, number, name, *draw.mostly(home, places, 0.02), *good, *money, status))
        rows[-1] += (shipped,)
    names = "order ordered customer_id customer zip city state sku product category quantity price total status shipped"
    return _table(names, rows)


def staff(seed=2):
    """A row for each person, so most values are rare. A department has one head, and most of its people in one site."""
    draw = Draw(seed)
    jobs = {
        "Engineering": "Engineer I, Engineer II, Engineer III, Architect",
        "Sales": "Sales Associate, Account Manager, Sales Director",
        "Customer Support": "Support Agent, Support Lead",
        "Finance": "Accountant, Auditor, Controller",
        "Research & Development": "Technician, Scientist, Senior Scientist",
        "Legal": "Paralegal, Counsel",
    }
    sites = [("Zürich", "CH"), ("Dublin", "IE"), ("São Paulo", "BR"), ("Lublin", "PL"), ("Austin", "US")]
    heads = dict(zip(jobs, map(" ".join, draw.people(len(jobs))), strict=True))
    rows = []
    for (given, family), department in zip(draw.people(800), draw.skewed(list(jobs), 800), strict=True):
        (title,) = draw.skewed(titles := _list(jobs[department]), 1, 1.5)
        level, hired = titles.index(title) + 1, draw.day(2008, 5800)
        site = draw.mostly(sites[list(jobs).index(department) % len(sites)], sites, 0.12)
        pay = round(draw.lognormvariate(10.6 + 0.25 * level, 0.12), -2)
        left = draw.sometimes(f"{hired + timedelta(draw.randint(90, 900)):%d/%m/%Y}", 0.1)
        email = f"{given[0]}{family}{len(rows) % 97}@example.com".lower().encode("ascii", "ignore").decode()
        person = f"E{len(rows) + 1:05}", given, draw.sometimes(draw.choice(GIVEN), 0.3), family, email
        terms = draw.mostly("Full-time", ["Part-time", "Part-time", "Contractor"], 0.15)
        job = department, heads[department], title, f"L{level}", *site, terms, int(pay)
        rows.append((*person, *job, f"{hired:%d/%m/%Y}", left))
    names = "employee first_name middle_name last_name email department head title grade site country terms salary"
    return _table(names + " hired left", rows)


def catalogue(seed=3):
    """Small, with units, free text and few repeats."""
    draw = Draw(seed)
    countries = _list("Germany, China, Austria, Australia, Slovenia, Slovakia, Türkiye, India, Italy, Sweden")
    brands = [
        (name + draw.choice(["", " & Co", " Home", " Works"]), *draw.skewed(countries, 1))
        for name in draw.sample(COMPOUNDS, 45)
    ]
    remarks = _list("Hand wash only, Sold in pairs, Assembly needed, Ships in 2 boxes, New for spring, Last few left")
    rows = [
        (
            f"{kind[:3].upper()}-{draw.randrange(10**5):05}",
            name,
            kind,
            brand,
            draw.mostly(country, countries, 0.04),
            *draw.skewed(COLOURS, 1, 1.3),
            f"{draw.lognormvariate(0, 0.9):.2f} kg",
            f"${draw.lognormvariate(3.2, 0.8):,.2f}",
            int(draw.expovariate(1 / 60)) * (draw.random() > 0.1),
            draw.sometimes(f"{draw.triangular(2, 5, 4.5):.1f}", 0.8),
            draw.mostly("no", ["yes"], 0.06),
            draw.sometimes(draw.choice(remarks), 0.2),
        )
        for (name, kind), (brand, country) in zip(draw.goods(320), draw.skewed(brands, 320), strict=True)
    ]
    return _table("item name category brand made_in colour weight price stock rating discontinued remark", rows)


def visits(seed=4):
    """Patients return. Codes are a character apart, and a diagnosis has its usual drug but not only that."""
    draw = Draw(seed)
    diagnoses = [
        each.split("|")
        for each in _list(
            """I10|Essential hypertension|Lisinopril, E11.9|Type 2 diabetes|Metformin, J06.9|Common cold|None,
            M54.5|Low back pain|Ibuprofen, J45.9|Asthma|Salbutamol, E03.9|Hypothyroidism|Levothyroxine,
            F32.9|Depressive episode|Sertraline, K21.9|Reflux disease|Omeprazole, J02.9|Acute pharyngitis|Penicillin,
            J20.9|Acute bronchitis|Amoxicillin, M54.2|Neck pain|Naproxen, E10.9|Type 1 diabetes|Insulin,
            E05.9|Hyperthyroidism|Carbimazole, J04.0|Acute laryngitis|None, I95.9|Hypotension|Midodrine,
            G43.9|Migraine|Sumatriptan, L20.9|Atopic dermatitis|Hydrocortisone, M10.9|Gout|Allopurinol"""
        )
    ]
    clinics = [(f"{name} Health Centre", draw.phone()) for name in draw.sample(COMPOUNDS, 7)]
    doctors = [(f"Dr. {given} {family}", draw.choice(clinics)) for given, family in draw.people(24)]
    insurers = _list("Medicare, Medicaid, Blue Meadow, Unity Mutual, Self-pay, Harbor Life")
    patients = [
        (f"{draw.randrange(10**7):07}", f"{family}, {given}", f"{draw.day(1940, 24_000):%m/%d/%Y}", draw.choice("FM"))
        for given, family in draw.people(700)
    ]
    habits = {each: (draw.gauss(78, 13), draw.choice(doctors), *draw.skewed(insurers, 1)) for each in patients}
    drugs, rows = [drug for *_, drug in diagnoses], []
    for patient, (*diagnosis, drug) in zip(
        draw.skewed(patients, 2500, 0.5), draw.skewed(diagnoses, 2500, 1.4), strict=True
    ):
        weight, doctor, insurer = habits[patient]
        doctor, clinic = draw.mostly(doctor, doctors, 0.15)
        care = doctor, *draw.mostly(clinic, clinics, 0.02), *diagnosis, draw.mostly(drug, drugs, 0.1)
        signs = draw.sometimes(f"{weight + draw.gauss(0, 1.5):.1f}", 0.85), round(draw.gauss(126, 15))
        rows.append((*patient, f"{draw.day(2024, 365):%m/%d/%Y}", *care, *signs, draw.mostly(insurer, insurers, 0.03)))
    names = "patient_no patient born sex seen doctor clinic clinic_phone code diagnosis drug weight_kg systolic insurer"
    return _table(names, rows)


def listings(seed=5):
    """Several named sources report on the same restaurants. They agree on the facts, and each has its own rating."""
    draw = Draw(seed)
    sources = _list("citybite, tablefinder, yellowbook, dinewise, maplocal, forkful, eatout, townguide, menuhub")
    cuisines = _list("Italian, American, Chinese, Mexican, Indian, Thai, French, Greek, Irish, Iranian, Peruvian")
    styles, places, rows = _list("Café, Grill, Kitchen, Bistro, Diner, Tavern"), draw.places(40), []
    for at, name in enumerate(draw.sample(FAMILY + COMPOUNDS, 260)):
        hours = f"{draw.randint(7, 11)}:{draw.choice(['00', '30'])} a.m.", f"{draw.randint(8, 11)}:00 p.m."
        site = draw.sometimes(f"www.{name.lower()}.example", 0.7 * name.isascii() * name.isalpha())
        facts = f"{name} {draw.choice(styles)}", draw.street(), *draw.choice(places)[:2], draw.phone()
        facts += *draw.skewed(cuisines, 1), *hours, site
        merit = draw.uniform(2.8, 4.6)
        reporting = [source for rank, source in enumerate(sources) if draw.random() < 0.95 - 0.08 * rank]
        rows += [
            (source, f"R-{2100 + 3 * at}", *facts, f"{merit + draw.uniform(-0.4, 0.4):.1f}") for source in reporting
        ]
    names = "source licence restaurant address zip city phone cuisine opens closes website rating"
    return _table(names, sorted(rows))


def harvests(seed=6):
    """Mostly numbers, for real regions, whose sizes differ a thousandfold."""
    draw = Draw(seed)
    currencies = {"ES": "EUR", "PL": "PLN", "SE": "SEK", "BR": "BRL", "AT": "EUR", "AU": "AUD", "MX": "MXN"}
    yields = {"Wheat": 4, "Maize": 8, "Barley": 3.5, "Potatoes": 30, "Tomatoes": 60, "Oats": 3, "Rye": 3, "Rice": 6}
    rows = []
    for code, currency in currencies.items():
        regions = sorted((each.code, each.name) for each in pycountry.subdivisions.get(country_code=code))
        for region, crop in product(draw.sample(regions, 8), yields):
            area, place = draw.lognormvariate(8, 1.5), (pycountry.countries.get(alpha_2=code).name, currency, *region)
            for year in range(draw.choice([2016, 2016, 2019, 2022, 2024, 2024]), 2024):
                sown, rate = round(area * draw.uniform(0.9, 1.1)) + 1, round(yields[crop] * draw.gauss(1, 0.12), 2)
                amounts = sown, f"{rate:.2f}", round(sown * rate), draw.sometimes(f"{draw.betavariate(2, 9):.1%}", 0.7)
                rows.append((*place, crop, year, *amounts, "provisional" if year == 2023 else None))
    return _table("country currency region_code region crop year hectares yield tonnes irrigated flag", rows)


TABLES = {make.__name__: make for make in (orders, staff, catalogue, visits, listings, harvests)}
