"""Made-up values for the slots of a template."""

import datetime
import random
import re
from collections.abc import Callable

from faker import Faker

from tools.everyday.facts import SLOT

_LOCALES = ["en_US", "en_GB", "en_IN", "en_IE", "en_NZ", "de_DE", "es_MX", "fr_FR", "it_IT", "sv_SE", "nl_NL", "pt_BR"]
_COUNTS = "two three four five six seven eight nine ten eleven twelve"
_LISTS = {
    "weekday": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "ordinal": "first second third fourth fifth sixth 1st 2nd 3rd 4th 7th 9th 12th",
    "department": """Finance Sales Marketing HR IT Legal Logistics Purchasing Engineering Payroll Facilities Research
        Customer_Service Quality_Control Accounts Operations Compliance Design Public_Relations Security""",
    "colour": "red blue green black white grey navy dark_green pale_yellow silver orange pink beige brown purple teal",
    "language": "English Spanish French German Polish Arabic Mandarin Hindi Swahili Italian Dutch Turkish Korean Greek",
    "food": """lasagne fish_and_chips lentil_soup pancakes sushi roast_chicken apple_pie tacos fried_rice pizza
        dumplings carrot_cake risotto falafel porridge beef_stew noodles ice_cream curry grilled_salmon""",
    "product": """kettle laptop desk_lamp backpack monitor office_chair blender printer rain_jacket tablet camera router
        coffee_grinder mattress drill bicycle keyboard speaker toaster suitcase vacuum_cleaner watch tent bookshelf
        headset dishwasher fan heater yoga_mat phone_case frying_pan scanner sofa projector hair_dryer charger""",
}
_DATES = """%-d %B %Y|%B %-d, %Y|%-d %B|%B %-d|%B {nth}|{nth} %B|{nth} of %B|%Y-%m-%d|%d/%m/%Y|%m/%d/%Y|%-d %b %Y|%b %-d
|%A, %B %-d|%A %-d %B|%d.%m.%Y|%b %-d, %Y|%a %-d %b|%-m/%-d/%y|%-d %B %Y|%B %-d"""
_DATE_RANGE = datetime.date(2015, 1, 1), datetime.date(2030, 1, 1)
_MONEY = ["${}", "${}", "${}", "£{}", "£{}", "€{}", "{} euros", "{} dollars", "USD {}", "{} EUR", "{} pounds", "CHF {}"]


class Values:
    def __init__(self, chance: random.Random) -> None:
        self.chance, self._fakers = chance, [Faker(locale) for locale in _LOCALES]
        for faker in self._fakers:
            faker.seed_instance(chance.getrandbits(32))
        english, pick, whole = self._fakers[0], chance.choice, chance.randint
        self.makers: dict[str, Callable[[], object]] = {
            **{name: lambda words=words: pick(words.split()).replace("_", " ") for name, words in _LISTS.items()},
            "name": lambda: self.fill("{first_name} {last_name}"),
            "first_name": lambda: self._faker().first_name(),
            "last_name": lambda: self._faker().last_name(),
            "titled_name": lambda: pick(["Mr", "Ms", "Mrs", "Dr", "Dr.", "Mr.", "Ms.", "Prof."]) + self._surname(),
            "company": lambda: self.fill(pick(["{last_name}", "{brand}"])) + " " + self._firm(),
            "brand": lambda: english.last_name()[: whole(3, 5)] + pick(["ex", "ora", "io", "tek", "ly", "ix", "Pro"]),
            "job": lambda: re.split(r"[,/(]", english.job())[0].strip().lower(),
            "city": lambda: self._faker().city(),
            "country": lambda: re.split(r" \(|,", english.country())[0],
            "street": lambda: pick(self._fakers[:2]).street_name(),
            "address": lambda: self.fill(pick(["{int:1-240} {street}", "{int:1-990} {street}, {city}"])),
            "postcode": lambda: self._faker().postcode(),
            "email": lambda: pick([english.company_email, english.email])(),
            "phone": lambda: self._faker().phone_number().partition("x")[0],
            "url": lambda: pick(["", "www.", "https://"]) + english.domain_name() + pick(["", "/" + english.word()]),
            "username": english.user_name,
            "filename": lambda: english.file_name(extension=pick(["pdf", "docx", "xlsx", "csv", "txt", "zip", "png"])),
            "code": lambda: english.bothify(pick(["??-%####", "%#####", "?%###", "???-%##-##", "?%?#?#"])).upper(),
            "version": lambda: ".".join(str(whole(0, 12)) for _ in range(whole(2, 3))),
            "date": self._date,
            "month": english.month_name,
            "year": lambda: whole(1995, 2030),
            "time": self._time,
            "time_range": self._time_range,
            "day_range": lambda: pick([" to ", " to ", " through ", "-"]).join(self._two_days()),
            "duration": lambda: self._amount("minute", "hour", "day", "week", "month", "year"),
            "minutes": lambda: f"{5 * whole(1, 18)} {pick(['minutes', 'minutes', 'min', 'mins'])}",
            "hours": lambda: self._amount("hour"),
            "days": lambda: self._amount("day", "day", "working day", "business day"),
            "months": lambda: self._amount("month"),
            "money": lambda: self._money(20, 3000),
            "small_money": lambda: self._money(1, 40),
            "big_money": lambda: pick(_MONEY).format(
                pick([f"{whole(8, 900) * 500:,}", f"{whole(11, 99) / 10} million"])
            ),
            "percent": lambda: (
                f"{pick([whole(2, 95), 5 * whole(1, 9), whole(5, 99) / 10])}{pick(['%', '%', ' percent'])}"
            ),
            "number": lambda: f"{pick([whole(13, 400), whole(100, 9000)]):,}",
            "count": self._count,
            "weight": lambda: self._measure("kg", "g", "lb", "pounds", "kilos", "ounces"),
            "length": lambda: self._measure("cm", "mm", "inches", "m", "feet", "metres"),
            "distance": lambda: self._measure("km", "miles", "kilometres"),
            "temperature": lambda: f"{whole(2, 220)}{pick(['°C', ' °C', '°F', ' degrees'])}",
            "dose": lambda: f"{pick([2.5, 5, 10, 20, 25, 50, 100, 250, 400, 500])}{pick([' mg', 'mg', ' ml', ' mcg'])}",
        }

    def fill(self, template: str) -> str:
        def value(slot: re.Match[str]) -> str:
            return str(self.chance.randint(int(slot[2]), int(slot[3])) if slot[2] else self.makers[slot[1]]())

        return SLOT.sub(value, template)

    def one_of(self, templates: list[str]) -> str:
        return self.fill(self.chance.choice(templates))

    def _faker(self) -> Faker:
        return self.chance.choice(self._fakers[: self.chance.choice([2, len(self._fakers)])])

    def _surname(self) -> str:
        return self.one_of([" {last_name}", " {name}"])

    def _firm(self) -> str:
        return self.chance.choice(["Ltd", "Inc", "GmbH", "Group", "& Sons", "Systems", "Logistics", "Partners", "LLC"])

    def _count(self) -> str:
        return self.chance.choice([str(self.chance.randint(2, 12)), self.chance.choice(_COUNTS.split())])

    def _amount(self, *units: str) -> str:
        return f"{self.chance.choice([self._count(), self.chance.randint(2, 48)])} {self.chance.choice(units)}s"

    def _measure(self, *units: str) -> str:
        size = self.chance.choice([self.chance.randint(2, 300), self.chance.randint(11, 99) / 10])
        return f"{size} {self.chance.choice(units)}"

    def _money(self, lowest: int, highest: int) -> str:
        cents = self.chance.choice(["", "", "", ".00", ".99", f".{self.chance.randint(10, 95)}"])
        return self.chance.choice(_MONEY).format(f"{self.chance.randint(lowest, highest):,}{cents}")

    def _date(self) -> str:
        day = self._fakers[0].date_between_dates(*_DATE_RANGE)
        ending = "th" if 4 <= day.day <= 20 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
        form = self.chance.choice(_DATES.replace("\n", "").split("|")).format(nth=f"{day.day}{ending}")
        return day.strftime(form.replace("%-d", str(day.day)).replace("%-m", str(day.month)))

    def _time(self, hour: int = 0, style: int | None = None) -> str:
        hour, minute = hour or self.chance.randint(6, 22), self.chance.choice(["00", "00", "15", "30", "45"])
        short, half = (hour - 1) % 12 + 1, "am" if hour < 12 else "pm"
        forms = [f"{short} {half}", f"{short}{half}", f"{hour}:{minute}", f"{hour:02}:{minute}"]
        forms += [f"{short}:{minute} {half}", f"{short}:{minute} {half.upper()}", f"{short} {half[0]}.m."]
        return self.chance.choice(forms) if style is None else forms[style]

    def _time_range(self) -> str:
        style, hours = self.chance.randrange(7), (self.chance.randint(6, 11), self.chance.randint(12, 22))
        return self.chance.choice([" to ", " to ", "-", " - ", "–"]).join(self._time(hour, style) for hour in hours)

    def _two_days(self) -> list[str]:
        days = _LISTS["weekday"].split()
        return [self.chance.choice(days[:3]), self.chance.choice(days[3:])]
