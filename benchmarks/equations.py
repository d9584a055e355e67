"""Equations to find, rows drawn from them, and whether a formula is right."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sympy
from scipy.optimize import least_squares

# Textbook laws in the units of their trades. A range with `log` is drawn evenly in logarithm.
EVERYDAY = """
Arrhenius | 4.2e9*exp(-7800/T) | T 280 420
Antoine | exp(18.3 - 3816/(T - 46.1)) | T 280 440
Michaelis-Menten | 212*S/(0.064 + S) | S 0.01 2 log
Hill | 95*c**2.7/(18 + c**2.7) | c 0.2 20 log
substrate inhibition | 8*S/(0.6 + S + S**2/14) | S 0.05 60 log
logistic growth | 940/(1 + 58*exp(-0.31*t)) | t 0 35
Gompertz | 120*exp(-4.5*exp(-0.22*t)) | t 0 30
cooling | Ta + (T0 - Ta)*exp(-t/tau) | Ta 280 300; T0 330 370; t 0 900; tau 200 800
capacitor | V*(1 - exp(-t/(R*C))) | V 1 12; t 1e-4 5e-3; R 1e3 1e4; C 1e-7 1e-6
two decays | 12*exp(-1.7*t) + 3*exp(-0.14*t) | t 0 15
damped wave | 2.5*exp(-0.4*t)*cos(6.1*t + 0.7) | t 0 8
peak | 0.3 + 7*exp(-(x - 532)**2/18) | x 520 545
Lorentz line | 4/(1 + ((f - 1420)/3)**2) | f 1400 1440
resonance | F/sqrt((k - m*w**2)**2 + (c*w)**2) | F 1 10; k 800 1600; m 1 3; w 5 50; c 5 20
impedance | sqrt(R**2 + (w*L - 1/(w*C))**2) | R 10 100; w 2e3 2e4; L 1e-3 1e-2; C 1e-6 1e-5
low pass | 1/sqrt(1 + (6.283*f*R*C)**2) | f 10 1e4 log; R 1e3 1e4; C 1e-8 1e-7
divider | V*R2/(R1 + R2) | V 1 24; R1 1e2 1e5 log; R2 1e2 1e5 log
diode | 2e-12*(exp(8290*V/T) - 1) | V 0.02 0.6; T 270 350
thermistor | 1/(1.13e-3 + 2.34e-4*log(R) + 8.8e-8*log(R)**3) | R 500 1e5 log
van der Waals | 8.314*T/(v - 4.3e-5) - 0.364/v**2 | T 310 500; v 2e-4 5e-3 log
Planck | 1.19e-16/(l**5*(exp(0.01439/(l*T)) - 1)) | l 1e-6 1e-5; T 800 3000
radiation | 5.67e-8*e*A*(T1**4 - T2**4) | e 0.1 1; A 0.1 5; T1 400 900; T2 250 350
pipe wall | 6.283*k*L*dT/log(r2/r1) | k 0.03 50 log; L 1 10; dT 10 200; r1 0.01 0.03; r2 0.04 0.1
wall | dT/(1/h1 + x/k + 1/h2) | dT 5 40; h1 5 15; x 0.05 0.3; k 0.1 2; h2 10 40
fin | tanh(L*sqrt(2*h/(k*t)))/(L*sqrt(2*h/(k*t))) | L 0.01 0.1; h 10 200; k 20 400; t 1e-3 5e-3
log mean | (a - b)/log(a/b) | a 30 90; b 5 25
Ranz-Marshall | 2 + 0.6*Re**0.5*Pr**(1/3) | Re 1 1e3 log; Pr 0.6 300 log
Ergun | 150*mu*u*(1 - e)**2/(d**2*e**3) + 1.75*rho*u**2*(1 - e)/(d*e**3) | \
    mu 1e-5 1e-3 log; u 0.01 1; e 0.3 0.6; d 1e-3 1e-2; rho 1 1e3 log
Swamee-Jain | 1.325/log(e/(3.7*D) + 5.74/Re**0.9)**2 | e 1e-6 1e-3 log; D 0.02 1; Re 5e3 1e7 log
orifice | 0.48*d**2*sqrt(2*dp/(rho*(1 - (d/D)**4))) | \
    d 0.01 0.04; D 0.05 0.1; dp 1e3 1e5; rho 700 1200
Manning | (b*h)**(5/3)*sqrt(S)/(n*(b + 2*h)**(2/3)) | b 1 10; h 0.2 3; S 1e-4 1e-2 log; n 0.01 0.04
Sutherland | 1.458e-6*T**1.5/(T + 110.4) | T 150 1500
nozzle | p*(1 + 0.2*M**2)**-3.5 | p 1e5 1e6; M 0.1 3
water wave | sqrt(9.81*k*tanh(k*h)) | k 0.02 1; h 1 20
atmosphere | 101325*(1 - 2.256e-5*h)**5.256 | h 0 11000
rocket | u*log(1 + fuel/dry) - 9.81*t | u 2000 4500; fuel 1e3 1e5; dry 500 1e4; t 10 200
projectile | v**2*sin(2*a)/9.81 | v 5 100; a 0.1 1.5
incline | m*9.81*(sin(a) - mu*cos(a)) | m 1 100; a 0 1.4; mu 0.05 0.8
orbit | a*(1 - e**2)/(1 + e*cos(t)) | a 7e6 4e7; e 0.01 0.8; t 0 6.28
belt | T*exp(mu*a) | T 50 500; mu 0.1 0.6; a 1 6
von Mises | sqrt(s**2 + 3*t**2) | s -3e8 3e8; t -1e8 1e8
Ramberg-Osgood | s/2e11 + 0.002*(s/sy)**6.5 | s 5e7 5e8; sy 3e8 5e8
hollow shaft | 5.093*T*D/(D**4 - d**4) | T 10 5e3; D 0.05 0.1; d 0.01 0.04
Morse | 4.7*(1 - exp(-1.9*(r - 0.74)))**2 | r 0.4 3
Nernst | E0 - 8.617e-5*T*log(a/b)/n | E0 0.1 1.2; T 280 350; a 1e-3 1 log; b 1e-3 1 log; n 1 3
Shannon | B*log(1 + S/N)/0.6931 | B 1e3 1e7 log; S 1e-9 1e-6 log; N 1e-10 1e-8 log
sound level | L - 8.686*log(r) - 0.005*r - 11 | L 70 120; r 1 1000 log
annuity | P*r/(1 - exp(-r*n)) | P 1e4 1e6; r 0.01 0.1; n 2 40
Weibull | 1 - exp(-(t/1800)**1.7) | t 50 5000
wind chill | 13.12 + 0.6215*T - 11.37*v**0.16 + 0.3965*T*v**0.16 | T -40 10; v 5 80
"""
# Laws whose numbers have many false minima.
VALLEYS = """
fast wave | 3*sin(41*t + 1) | t 0 10
two tones | sin(7.3*t) + 0.6*sin(11.9*t + 2) | t 0 10
beats | cos(19*t)*cos(1.3*t) | t 0 10
chirp | sin(2*t + 1.1*t**2) | t 0 6
ringing | 1 - exp(-0.3*t)*cos(14*t) | t 0 10
travelling wave | 0.4*sin(5.2*x - 3.1*t) | x 0 6; t 0 6
modulated | sin(9*t + 2*sin(1.5*t)) | t 0 8
two peaks | 5*exp(-(x - 3)**2/0.5) + 2*exp(-(x - 7)**2/0.2) | x 0 10
peak on a slope | 1 + 0.3*x + 4*exp(-(x - 6.2)**2/0.05) | x 0 10
two steps | tanh(4*x - 9) + 0.5*tanh(6*x - 40) | x 0 10
hot spot | exp(-(x - 2)**2/0.8 - (y - 3.5)**2/1.5) | x 0 5; y 0 5
doublet | 1/(1 + 30*(x - 4)**2) + 0.6/(1 + 30*(x - 5)**2) | x 2 7
"""
FUNCTIONS = {name: getattr(sympy, name) for name in ("exp", "log", "sin", "cos", "tanh", "sqrt")}


class Equation(NamedTuple):
    name: str
    formula: sympy.Expr  # in x0, x1, ...
    ranges: list

    def draw(self, rng, rows):
        X = np.column_stack(
            [
                np.exp(rng.uniform(*np.log([low, high]), rows))
                if log
                else rng.uniform(low, high, rows)
                for low, high, log in self.ranges
            ]
        )
        return X, values(self.formula, X)

    def with_idle_inputs(self, count):
        return self._replace(ranges=[*self.ranges, *[(1, 5, False)] * count])

    def in_units(self, rng):
        """Each input is multiplied by a number from 1e-9 to 1e9."""
        units = 10 ** rng.uniform(-9, 9, len(self.ranges))
        change = {x: x / unit for x, unit in zip(symbols(len(units)), units, strict=True)}
        ranges = [(a * u, b * u, log) for (a, b, log), u in zip(self.ranges, units, strict=True)]
        return self._replace(formula=self.formula.xreplace(change), ranges=ranges)


def symbols(count):
    return sympy.symbols(f"x:{count}")


def read_equation(name, text, ranges):
    spans = [span.split() for span in ranges.split(";")]
    names = dict(zip((span[0] for span in spans), symbols(len(spans)), strict=True))
    formula = sympy.sympify(text, FUNCTIONS | {"arcsin": sympy.asin} | names)
    return Equation(name.strip(), formula, [(float(s[1]), float(s[2]), len(s) > 3) for s in spans])


def listed(text):
    return [read_equation(*line.split("|")) for line in text.strip().splitlines()]


def feynman(path):
    with Path(path).open(newline="") as file:
        return [read_equation(*line.values()) for line in csv.DictReader(file)]


def values(formula, X):
    with np.errstate(all="ignore"):
        return sympy.lambdify(symbols(X.shape[1]), formula)(*X.T) + np.zeros(len(X))


def size(formula):
    return sum(1 for _ in sympy.preorder_traversal(formula))


def refitted(formula, X, y):
    """With each float, wherever it stands, moved to fit these rows."""
    start = []

    def freed(part):
        if part.is_Float:
            start.append(float(part))
            return sympy.Symbol(f"p{len(start) - 1}")
        return part.func(*map(freed, part.args)) if part.args else part

    general, names = freed(formula), sympy.symbols(f"p:{len(start)}")
    if not start:
        return formula
    function, start = sympy.lambdify([*symbols(X.shape[1]), *names], general), np.array(start)

    def residuals(shares):
        with np.errstate(all="ignore"):
            return np.nan_to_num((function(*X.T, *(shares * start)) - y) / y.std()).clip(-1e9, 1e9)

    fit = least_squares(
        residuals, np.ones(len(start)), method="lm", xtol=1e-15, ftol=1e-15, max_nfev=3000
    )
    return general.xreplace(dict(zip(names, map(sympy.Float, fit.x * start), strict=True)))


def is_right(text, equation, rng, refit, slack=1):
    """At most twice the truth's nodes plus four, times `slack`; and exact on fresh clean rows."""
    formula = sympy.sympify(text)
    if size(formula) > slack * (2 * size(equation.formula) + 4):
        return False
    if refit:
        formula = refitted(formula, *equation.draw(rng, 300))
    X, y = equation.draw(rng, 1000)
    return bool(np.sqrt(np.mean((values(formula, X) - y) ** 2)) < 1e-7 * y.std())
