// The layout of SEG-Y revisions 1 and 2, and its numbers and text.
#pragma once

#include <cstdint>
#include <string>

namespace undula::segy {

inline constexpr int kTextBytes = 3200;
inline constexpr int kFileHeaderBytes = 3600;  ///< The text and the binary header.
inline constexpr int kTraceHeaderBytes = 240;
inline constexpr int kSampleBytes = 4;  ///< In what is written.

/// The codes of `kFormat`.
inline constexpr int kIbmFloat = 1;
inline constexpr int kIeeeFloat = 5;

/// A signed integer in a header. As in the standard, bytes count from 1.
struct HeaderField {
  int byte;
  int size;
};

// From the start of the file.
inline constexpr HeaderField kTracesPerEnsemble{3213, 2};
inline constexpr HeaderField kInterval{3217, 2};
inline constexpr HeaderField kSamples{3221, 2};
inline constexpr HeaderField kFormat{3225, 2};
inline constexpr HeaderField kSorting{3229, 2};
inline constexpr HeaderField kMeasurementSystem{3255, 2};
inline constexpr HeaderField kRevision{3501, 2};
inline constexpr HeaderField kFixedLength{3503, 2};
inline constexpr HeaderField kExtendedTexts{3505, 2};
// From revision 2 on.
inline constexpr HeaderField kExtendedSamples{3269, 4};
inline constexpr HeaderField kExtraTraceHeaders{3507, 4};
inline constexpr HeaderField kExtraTraceHeadersShort{3507, 2};  ///< From revision 2.1 on.
inline constexpr HeaderField kTraceCount{3513, 8};
inline constexpr HeaderField kFirstTrace{3521, 8};
inline constexpr HeaderField kTrailers{3529, 4};

// From the start of a trace.
inline constexpr HeaderField kNumberInLine{1, 4};
inline constexpr HeaderField kNumberInFile{5, 4};
inline constexpr HeaderField kFieldRecord{9, 4};
inline constexpr HeaderField kNumberInRecord{13, 4};
inline constexpr HeaderField kSourcePoint{17, 4};
inline constexpr HeaderField kTraceKind{29, 2};
inline constexpr HeaderField kOffset{37, 4};
inline constexpr HeaderField kReceiverElevation{41, 4};
inline constexpr HeaderField kSourceDepth{49, 4};
inline constexpr HeaderField kElevationScalar{69, 2};
inline constexpr HeaderField kCoordinateScalar{71, 2};
inline constexpr HeaderField kSourceX{73, 4};
inline constexpr HeaderField kSourceY{77, 4};
inline constexpr HeaderField kReceiverX{81, 4};
inline constexpr HeaderField kReceiverY{85, 4};
inline constexpr HeaderField kCoordinateUnits{89, 2};
inline constexpr HeaderField kDelay{109, 2};
inline constexpr HeaderField kTraceSamples{115, 2};
inline constexpr HeaderField kTraceInterval{117, 2};
inline constexpr HeaderField kWeighting{169, 2};
inline constexpr HeaderField kMidpointX{181, 4};
inline constexpr HeaderField kMidpointY{185, 4};
inline constexpr HeaderField kInline{189, 4};
inline constexpr HeaderField kCrossline{193, 4};

std::int64_t get(const char* header, HeaderField field, bool is_little_endian = false);
/// Zero for a code of `kFormat` that is not read.
int sample_bytes(int format);
bool is_integer(int format);
double get_sample(const char* bytes, int format, bool is_little_endian);

/// These write big-endian numbers, and samples as IEEE floats.
void put(char* header, HeaderField field, std::int32_t value);
void put_sample(char* bytes, float value);

/// ASCII text in EBCDIC. Where the system cannot convert it, it stays ASCII, which the standard allows too.
std::string in_ebcdic(std::string text);

}  // namespace undula::segy
