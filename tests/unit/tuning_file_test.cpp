// Tuning files: what they may look like, and what a bad one is told.
#include <gtest/gtest.h>

#include <random>

#include "tuning/file.h"

namespace rondo::tuning {
namespace {

using plan::Family;

const std::string kRule = "[[rule]]\ncollective = 'allreduce'\nalgorithm = 'ring'\n";
const std::string kFile = "version = 1\n" + kRule;

std::string complaint_about(const std::string& text) {
  try {
    parse(text, "f");
  } catch (const BadFile& error) {
    return error.what();
  }
  return "";
}

// That file is never edited: every later release must read it like this.
TEST(TuningFile, OfVersionOneOpensWhole) {
  const std::vector<plan::Rule> rules = load(RONDO_UNIT_DIR "/tuning-version-1.toml");
  ASSERT_EQ(rules.size(), 2U);
  const auto fields = [](const plan::Rule& r) {
    return std::tuple(r.family, r.algorithm, r.ranks, r.gpus, r.nodes, r.from, r.up_to,
                      r.up_to_per_node, r.chunk_size);
  };
  EXPECT_EQ(fields(rules[0]), std::tuple(Family::kAllreduce, Algorithm::kRing, 4U, 4U, 0U, 2048U,
                                         8388608U, 0U, 524288U));
  EXPECT_EQ(fields(rules[1]),
            std::tuple(Family::kBcast, Algorithm::kChain, 0U, 0U, 2U, 0U, 0U, 1073741824U, 0U));
}

TEST(TuningFile, HoldsTheBuiltInRules) {
  const std::string text = text_of(plan::built_in_rules());
  const std::vector<plan::Rule> rules = parse(heading() + text, "f");
  EXPECT_EQ(rules.size(), plan::built_in_rules().size());
  EXPECT_EQ(text_of(rules), text);
}

TEST(TuningFile, NamesNcclInsideAndBetweenNodes) {
  const std::string rule = "version = 1\n[[rule]]\ncollective = 'bcast'\nalgorithm = 'nccl'\n";
  EXPECT_EQ(parse(rule + "gpus = 8", "f").at(0).algorithm, Algorithm::kNccl);
  EXPECT_EQ(parse(rule + "nodes = 2", "f").at(0).nodes, 2U);
  EXPECT_EQ(complaint_about(rule + "gpus = 8\nnodes = 2"),
            "f:5: gpus counts only inside a node, so the rule fits no call");
  EXPECT_EQ(complaint_about(rule + "chunk_size = 4096"),
            "f:5: chunk_size does not apply to nccl, which chooses its own");
}

TEST(TuningFile, ReadsTheSameAsEditorsSaveIt) {
  const std::vector<plan::Rule> rules = parse(
      "\xef\xbb\xbf\r\n# mine\r\nversion=1\r\n\r\n\t[[ rule ]]  \r\n"
      "algorithm = \"Two_Shot\" # quick\r\ncollective = \"ALLREDUCE\"\r\nup_to = 1_024",
      "f");
  EXPECT_EQ(
      text_of(rules),
      "\n[[rule]]\ncollective = \"allreduce\"\nalgorithm = \"two_shot\"\nup_to = \"1 KiB\"\n");
  for (const char* size : {"65536", "'65536'", "'64k'", "'64 KB'", "'64KiB'", "'65536 B'",
                           "'64 KiB '", "' 64K'", "'\t64\tKiB\t'", "' 65536 '"}) {
    EXPECT_EQ(parse(kFile + "up_to = " + size, "f").at(0).up_to, 65536U) << size;
  }
}

TEST(TuningFile, NamesTheLineAndCauseOfAFault) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "f:1: there is no version"},
      {kRule + "version = 1", "f:1: there is no version"},
      {"\nversion = 2\nnew = 1", "f:2: this release of Rondo reads only files with version = 1"},
      {"version = 1\n[[rules]]", "f:2: unknown key \"rules\"; valid keys here: version, rule"},
      {"version = 1\n[rule]", "f:2: begin each rule with [[rule]]"},
      {"version = 1\nrule = [1]", "f:2: begin each rule with [[rule]]"},
      {"version = 1\n[[rule]]", "f:2: the rule has no collective; valid values: \"allreduce\""},
      {"version = 1\n[[rule]]\ncollective = 'bcast'\nalgorithm = 'tree'",
       "f:4: algorithm is \"tree\"; valid values: \"two_shot\", \"ring\", \"double_tree\", "
       "\"node_tree\", \"chain\""},
      {"version = 1\n[[rule]]\ncollective = 7", "f:3: collective is not text"},
      {"version = 1\n[[rule]]\ncollective = \"\\u001b[2J\"", "f:3: collective is \"?[2J\""},
      {kFile + "Ranks = 4", "f:5: unknown key \"Ranks\"; valid keys here: collective, algorithm,"},
      {kFile + "ranks = 0", "f:5: ranks must be a whole number above 0"},
      {kFile + "ranks = '4'", "f:5: ranks must be a whole number above 0, not the text \"4\""},
      {"version = '1'", "f:1: version must be a whole number, with no quotes"},
      {kFile + "ranks = -4", "f:5: ranks must be"},
      {kFile + "ranks = true", "f:5: ranks must be"},
      {kFile + "up_to = '1.5M'", "f:5: up_to must be a size from 1 B to 1024 GiB"},
      {kFile + "up_to = '1,024'", "f:5: up_to must be"},
      {kFile + "up_to = '1 024'", "f:5: up_to must be"},
      {kFile + "up_to = '  '", "f:5: up_to must be"},
      {kFile + "up_to = '17179869185G'", "f:5: up_to must be"},
      {kFile + "up_to = 64K", "f:5: not valid TOML"},
      {kFile + "chunk_size = 8", "f:5: chunk_size must be a size from 256 B"},
      {kFile + "nodes = 2", "f:5: nodes does not apply to ring, which runs inside a node"},
      {kFile + "up_to = 8\nfrom = 9", "f:6: from is larger than up_to"},
      {kFile + "ranks = 2\nranks = 3", "f:6: not valid TOML"},
      {kFile + "[.", "f:5: not valid TOML"},
      {kFile + "a = [[[[[[1]]]]]]", "f:5: not valid TOML"},
      {kFile + std::string(1025, '#'), "f:5: the line is longer than 1024 bytes"},
      {kFile + std::string(kMostBytes, '\n'), "f: a tuning file may hold at most 256 KiB"},
  };
  for (const auto& [text, start] : cases) {
    EXPECT_EQ(complaint_about(text).substr(0, start.size()), start);
  }
}

TEST(TuningFile, ThatIsDamagedIsReadOrRefusedWithALine) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  const std::string whole = read_text(RONDO_UNIT_DIR "/tuning-version-1.toml");
  const std::string letters = "[]{}.,='\"\\\n\r\t #_-+:0eTx\xff\xc3";
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = whole.substr(0, whole.size() - random() % 200);
    for (auto edits = random() % 4; edits-- != 0;) {
      text[random() % text.size()] = letters[random() % letters.size()];
    }
    const std::string complaint = complaint_about(text);
    if (complaint.empty()) continue;
    ++refused;
    ASSERT_TRUE(complaint.rfind("f:", 0) == 0 && complaint[2] >= '1' && complaint[2] <= '9')
        << complaint;
  }
  EXPECT_GT(refused, 2500);
}

}  // namespace
}  // namespace rondo::tuning
