#include "src/io/units.hpp"

#include <gtest/gtest.h>

#include "src/io/dates.hpp"
#include "src/io/input/document.hpp"

namespace undula {
namespace {

TEST(Units, SpellingsOfUsersAndOfCfFilesConvert) {
  const auto expect = [](std::initializer_list<const char*> spellings, const char* to, double factor) {
    for (const char* from : spellings) EXPECT_NEAR(water_unit_factor(from, to).value_or(0) / factor, 1, 1e-9) << from;
  };
  expect({"cfs", "CFS", "ft³/s", "ft^3/s", "cu ft/s", "cubic feet per second"}, "m3/s", 0.028316846592);
  expect({"cumecs", "cms", "m³/s", "M3/S", "m3s-1", "m³ s⁻¹", "m**3 s**-1"}, "m3/s", 1);
  expect({"kcfs"}, "cfs", 1000);
  expect({"ML/d"}, "m3/s", 1 / 86.4);
  expect({"mm/hr", "MM/HR", "Mm/H", "mm h-1", "mmh-1", "mm per hour"}, "m/s", 1e-3 / 3600);
  expect({"mm/15min", "mm / 15 min", "mm per 15 mins"}, "mm/h", 4);
  expect({"in/h", "inches/hour"}, "mm/h", 25.4);
  expect({"kg m-2 s-1", "kg/m2/s"}, "m/s", 1e-3);
  expect({"kg m-2", "kg m**-2"}, "m", 1e-3);
  expect({"US survey foot", "ftUS", "us-ft", "US_survey_feet"}, "m", 1200.0 / 3937);
  expect({"metres", "Meters", "mAOD", "m NAVD88", "m a.s.l."}, "m", 1);
  expect({"µs", "μs", "us", "usec", "microseconds"}, "s", 1e-6);
  expect({"um", "µm", "microns"}, "nm", 1000);
  expect({"hrs", "H", "Hours"}, "s", 3600);
  EXPECT_EQ(unit_factor("us", "ms"), 1e-3);
}

TEST(Units, OnlyFactorsConvert) {
  for (const auto& [from, to] :
       {std::pair{"m", "s"}, {"Hz", "s"}, {"degC", "K"}, {"kg m-2", "m"}, {"s since 2000", "s"}})
    EXPECT_FALSE(unit_factor(from, to)) << from;
  EXPECT_THROW(unit_factor("blips", "m"), InputError);
  EXPECT_THROW(required_unit_factor("m", "s"), InputError);
  EXPECT_EQ(unit_factor("blips", "blips"), 1);
}

TEST(Dates, SpellingsOfOneMomentAgree) {
  for (const char* text :
       {"2021-07-14T18:30", "2021-07-14 18:30:00.000", "2021/7/14 6:30 PM", "20210714T1830", "202107141830",
        "14.07.2021 18:30", "14 Jul 2021 18:30", "14-Jul-21 18:30", "14JUL2021 1830", "Wed, July 14th, 2021 6:30 pm"})
    EXPECT_EQ(to_iso(parse_date(text).value_or(Date{})), "2021-07-14T18:30:00") << text;
  const Date start = *parse_date("2021-07-14T00:00Z");
  for (const char* text : {"2021-07-14T04:00+02:00", "2021-07-14 04:00 CEST", "2021-07-13 22:00 -0400",
                           "2021-07-14 02:00", "2021-07-13 24:00 UTC-2", "2021-07-14 12:00 AM GMT-02:00"})
    EXPECT_EQ(seconds_since(start, parse_date(text).value_or(Date{})), 7200) << text;
}

TEST(Dates, WhatIsDoubtfulIsNoDate) {
  for (const char* text : {"01/02/2021", "2021-02-30", "2021-07-14 25:00", "2021-07-14 06.30", "2021-07-14 06:00 IST",
                           "2021-07-14 13:00 PM", "1.5", "1 2 2021", ""})
    EXPECT_FALSE(parse_date(text)) << text;
  EXPECT_EQ(parse_date("01/02/2021", DateOrder::day_first), parse_date("2021-02-01"));
  EXPECT_EQ(parse_date("1/2/21", DateOrder::month_first), parse_date("2021-01-02"));
  EXPECT_THROW(seconds_since(*parse_date("2021-07-14"), *parse_date("2021-07-14T06:00+02:00")), InputError);
}

TEST(Dates, ACfAxisGivesSecondsOfTheRun) {
  const Date start = start_date(Document("[time]\nstart = 2021-07-14T08:00:00+02:00", "in.toml")).value();
  EXPECT_EQ(CfTime::parse("hours since 2021-07-14 00:00")->seconds_since(start, 7), 3600);
  EXPECT_EQ(CfTime::parse(cf_time_units("seconds", start))->seconds_since(start, 5), 5);
  // The reanalyses of NCEP count from the Julian year 1.
  EXPECT_EQ(to_iso(CfTime::parse("hours since 1-1-1 00:00:0.0")->date_of(17067072)), "1948-01-01T00:00:00Z");
  EXPECT_FALSE(CfTime::parse("hours"));
  EXPECT_THROW(CfTime::parse("days since 2021-01-01", "360_day"), InputError);
  EXPECT_THROW(CfTime::parse("months since 2021-01-01"), InputError);
  EXPECT_FALSE(start_date(Document("[time]\nstart = '1/2/10'", "in.toml")));
}

}  // namespace
}  // namespace undula
