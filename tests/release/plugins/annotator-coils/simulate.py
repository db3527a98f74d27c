import random

ANY = "AAACDDEEFFGGGHIIKKLLLMNNPPQRRSSSTTVVWY"
HEPTAD = ["LLIIVVMNAKY", "EEKKQADRSN", "EEKKQADRSN", "LLLLLLAIM", "EEEKKQRLA", "EKKQARSDN", "EEKKKQRLA"]
random.seed(0)
for number in range(3000):
    before, heptads, after = random.randrange(150), random.choice([0, 3, 4, 6]), random.randrange(30, 200)
    places = [ANY] * before + HEPTAD * heptads + [ANY] * after
    print(f">made-up-{number}")
    print("".join(random.choice(ANY if random.random() < 0.15 else place) for place in places))
    print("n" * before + "C" * 7 * heptads + "n" * after)
