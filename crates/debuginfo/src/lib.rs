//! ELF and DWARF as owned types, variable locations and source lines. Knows no samples.
