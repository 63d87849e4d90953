class Totals:
    __slots__ = ()

    def total(self):
        return sum(price.cents for price in self.prices)
